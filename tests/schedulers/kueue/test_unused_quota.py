"""The quota that a queue has left, which `why` and `capacity` judge a job against."""

from tests.schedulers.kueue.builders import flavor
from tests.support import GPU, TODAY, make, train_job
from webhook import Request, environment_of
from webhook.capacity.holdings import Holdings
from webhook.engine.environment import context_of
from webhook.model.waiting import GroupStatus
from webhook.schedulers.kueue.waiting import unused_quota, without_flavors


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


def test_a_job_is_tried_again_without_the_node_labels_that_kueue_gave_it():
    pod = {"spec": {"nodeSelector": {"pool": "b", "zone": "z"}}}
    own = {"podSets": [{"template": {"spec": {"nodeSelector": {"zone": "z"}}}}]}
    usage = {"flavors": {GPU: "gpu"}, "resourceUsage": {GPU: "8"}}
    workload = {"spec": own, "status": {"admission": {"podSetAssignments": [usage]}}}
    environment = environment_of([flavor(nodeLabels=pod["spec"]["nodeSelector"])])
    context = context_of(Request({}), environment, TODAY)
    bare = without_flavors({"spec": {"template": pod}}, GroupStatus(workload), context)
    assert bare["spec"]["template"]["spec"]["nodeSelector"] == {"zone": "z"}
