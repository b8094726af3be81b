from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("shop", "0002_reshape")]
    operations = [
        # This fills the NULLs with an UPDATE, between two ALTERs.
        migrations.AlterField("Subscription", "price", models.BigIntegerField(default=0),
                              preserve_default=False),
    ]
