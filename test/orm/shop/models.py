from django.contrib.auth.models import User
from django.db import models


class Subscription(models.Model):
    user = models.ForeignKey(User, models.CASCADE)
    tier = models.CharField(max_length=40, db_index=True)
    price = models.BigIntegerField()
    seats = models.PositiveIntegerField(default=1)

    class Meta:
        unique_together = [("user", "tier")]
