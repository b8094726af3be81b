from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("shop", "0001_initial")]
    operations = [
        migrations.AddField("Plan", "seats", models.PositiveIntegerField(default=1)),
        migrations.RenameField("Plan", "name", "tier"),
        migrations.AlterField("Plan", "tier", models.CharField(max_length=40, db_index=True)),
        migrations.RemoveField("Plan", "fax"),
        migrations.AlterField("Plan", "id", models.BigAutoField(
            auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
        migrations.RenameModel("Plan", "Subscription"),
        migrations.AlterUniqueTogether("Subscription", [("user", "tier")]),
        migrations.AlterField("Subscription", "price", models.BigIntegerField(null=True)),
    ]
