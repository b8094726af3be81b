"""What an application does.  Each statement is a transaction, unless it says otherwise."""

import django
from django.db import transaction
from django.db.models import Count, F

django.setup()

from django.contrib.auth.models import User
from shop.models import Subscription

subscriptions = Subscription.objects

first = subscriptions.get(pk=1)
first.price = 6_000_000_000
first.save()
first.save()
assert subscriptions.count() == 2

bo = User.objects.create(username="bo")
made = subscriptions.bulk_create([Subscription(user=bo, tier=t, price=1) for t in "ab"])
assert [s.pk for s in made] == [3, 4]
subscriptions.bulk_create([Subscription(user=bo, tier="a", price=9)], ignore_conflicts=True)
assert not subscriptions.update_or_create(user=bo, tier="a", defaults={"price": 2})[1]

with transaction.atomic():
    locked = subscriptions.select_for_update().get(pk=4)
    locked.price = 5
    locked.save()
    assert subscriptions.filter(pk=4).update(price=F("price") + 1) == 1

counts = User.objects.annotate(n=Count("subscription")).order_by("pk")
assert [u.n for u in counts] == [2, 2]
assert bo.delete()[0] == 3
