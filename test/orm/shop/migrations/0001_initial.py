from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("auth", "0001_initial")]
    operations = [
        migrations.CreateModel("Plan", [
            ("id", models.AutoField(primary_key=True, serialize=False)),
            ("user", models.ForeignKey("auth.User", models.CASCADE)),
            ("name", models.CharField(max_length=10)),
            ("price", models.IntegerField(null=True)),
            ("fax", models.TextField(null=True)),
        ]),
    ]
