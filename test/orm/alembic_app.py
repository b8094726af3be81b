"""An SQLAlchemy application that knows nothing of scd2.  libpq's environment finds the server.

Usage: alembic_app.py create | migrate | use | diff 1 | diff 2 | reflect | drop
"""

import sys

import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy.schema import CreateTable


def models(version):
    """The tables before the migration (1) and after it (2)."""
    metadata = sa.MetaData()
    sa.Table("users", metadata, sa.Column("id", sa.Integer, primary_key=True))
    if version == 1:
        columns = [sa.Column("name", sa.String(10)), sa.Column("price", sa.Integer),
                   sa.Column("fax", sa.Text)]
    else:
        columns = [sa.Column("tier", sa.String(10)), sa.Column("price", sa.Numeric(12, 2)),
                   sa.Column("seats", sa.Integer, nullable=False, server_default="1")]
    sa.Table("plans", metadata, sa.Column("id", sa.Integer, primary_key=True),
             sa.Column("user_id", sa.ForeignKey("users.id"), index=True), *columns)
    return metadata


def create(connection):
    models(1).create_all(connection)


def migrate(connection):
    op = Operations(MigrationContext.configure(connection))
    op.add_column("plans", sa.Column("seats", sa.Integer, nullable=False, server_default="1"))
    op.alter_column("plans", "name", new_column_name="tier")
    op.alter_column("plans", "price", type_=sa.Numeric(12, 2))
    op.drop_column("plans", "fax")


def use(connection):
    plans = models(2).tables["plans"]
    changed = connection.execute(plans.update().values(price=plans.c.price / 2).returning(plans))
    assert [len(row) for row in changed] == [len(plans.c)]


def diff(connection, version):
    """Print what "alembic revision --autogenerate" would put in a migration."""
    options = {"compare_type": True, "compare_server_default": True}
    context = MigrationContext.configure(connection, opts=options)
    for change in compare_metadata(context, models(int(version))):
        print(change)


def reflect(connection):
    metadata = sa.MetaData()
    metadata.reflect(connection)
    for table in metadata.sorted_tables:
        print(CreateTable(table).compile(connection), sorted(i.name for i in table.indexes))


def drop(connection):
    models(2).drop_all(connection)


with sa.create_engine("postgresql:///postgres").begin() as transaction:
    globals()[sys.argv[1]](transaction, *sys.argv[2:])
