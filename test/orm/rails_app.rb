# frozen_string_literal: true

# An ActiveRecord application that knows nothing of scd2. libpq's environment
# finds the server.
#
# Usage: rails_app.rb migrate VERSION | dump | load FILE | use | truncate | fixtures

require 'active_record'

ActiveRecord::Base.establish_connection(adapter: 'postgresql', database: ENV.fetch('PGDATABASE'))
ActiveRecord::Migration.verbose = false

# The first migration.
class CreatePlans < ActiveRecord::Migration[6.1]
  def change
    create_table :users
    create_table :plans do |t|
      t.references :user, foreign_key: true
      t.string :name
      t.integer :price
      t.text :fax
    end
  end
end

# The second.
class ReshapePlans < ActiveRecord::Migration[6.1]
  def change
    add_column :plans, :seats, :integer, null: false, default: 1
    rename_column :plans, :name, :tier
    change_column :plans, :price, :decimal, precision: 12, scale: 2
    remove_column :plans, :fax, :text
  end
end

class Plan < ActiveRecord::Base
end

connection = ActiveRecord::Base.connection

case ARGV[0]
when 'migrate'
  migrations = [CreatePlans.new('CreatePlans', 1), ReshapePlans.new('ReshapePlans', 2)]
  connection.schema_migration.create_table
  ActiveRecord::Migrator.new(:up, migrations, connection.schema_migration, Integer(ARGV[1])).migrate
when 'dump' then ActiveRecord::SchemaDumper.dump(connection, $stdout)
when 'load' then load ARGV[1]
when 'use' then Plan.find(1).tap { |plan| plan.update!(price: plan.price / 2) }
when 'truncate' then connection.truncate_tables(*connection.tables)
when 'fixtures' then connection.insert_fixtures_set({ 'plans' => [{ 'id' => 2, 'price' => 7 }] }, ['plans'])
else abort "unknown command: #{ARGV[0]}"
end
