"""The quota that a queue has left, which `why` and `capacity` judge a job against."""

from tests.support import TODAY, make, train_job
from webhook import Request, environment_of
from webhook.capacity.holdings import Holdings
from webhook.engine.environment import context_of
from webhook.schedulers.kueue.waiting import unused_quota


def test_flavors_that_share_a_yaml_anchor_are_each_reduced_by_their_own_use():
    quotas = [{"name": "cpu", "nominalQuota": 10}]
    flavors = [{"name": name, "resources": quotas} for name in "ab"]
    used = [
        {"name": name, "resources": [{"name": "cpu", "total": total}]}
        for name, total in (("a", 3), ("b", 4))
    ]
    queue = make(
        "kueue.x-k8s.io/v1beta2",
        "ClusterQueue",
        "all",
        spec={"resourceGroups": [{"coveredResources": ["cpu"], "flavors": flavors}]},
        status={"flavorsReservation": used},
    )
    context = context_of(Request(train_job()), environment_of([queue]), TODAY)
    (left,) = unused_quota(Holdings({}), context).values()
    flavors = left["spec"]["resourceGroups"][0]["flavors"]
    assert [each["resources"][0]["nominalQuota"] for each in flavors] == ["7", "6"]
