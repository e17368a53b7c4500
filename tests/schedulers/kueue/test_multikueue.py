"""MultiKueue's manager, which creates no pod, and its workers, which get a Workload ready-made."""

import pytest

from tests.schedulers.kueue.builders import API, LABEL, without_topology
from tests.support import GPU, errors, make, node, none_of, policy, reviewed
from tests.workloads.test_job import FIXED, found, job, template

PRIORITY, PREBUILT = "kueue.x-k8s.io/priority-class", "kueue.x-k8s.io/prebuilt-workload-name"
NEEDY = template(runtimeClassName="nvidia", serviceAccountName="trainer")
BARE_CLUSTER = (
    node("small"),
    none_of("node.k8s.io/v1", "RuntimeClass"),
    none_of("v1", "ServiceAccount"),
    make("v1", "ResourceQuota", "none", spec={"hard": {f"requests.{GPU}": "0"}}),
    FIXED,
)


def checked_by(controller, gpus=64):
    strategy = {"admissionChecksStrategy": {"admissionChecks": [{"name": "check"}]}}
    check = make(API, "AdmissionCheck", "check", spec={"controllerName": controller})
    return (*without_topology(gpu=gpus, spec=strategy), check)


def test_the_queues_check_shows_that_the_pods_are_made_elsewhere():
    queued = job(2, NEEDY, labels={LABEL: "research"}, completionMode="Indexed")
    manager = (*BARE_CLUSTER, *checked_by("kueue.x-k8s.io/multikueue"))
    assert found(reviewed(queued, *manager)) == ([], [])
    here = reviewed(queued, *BARE_CLUSTER, *checked_by("example.com/budget"))
    assert {"runtime-class-missing", "gang-does-not-fit"} <= set(errors(here))


def test_the_managers_quota_and_limits_still_bind():
    cluster = (*checked_by("kueue.x-k8s.io/multikueue", 8), policy(limits={"maxPods": 1}))
    result = reviewed(job(2, labels={LABEL: "research"}), *cluster)
    assert sorted(errors(result)) == ["limit-pods", "queue-too-small"]


@pytest.mark.parametrize(
    ("labels", "annotations", "denied"),
    [({}, {}, ["priority-class-missing"]), ({PREBUILT: "w"}, {}, []), ({}, {PREBUILT: "w"}, [])],
)
def test_a_prebuilt_workload_needs_no_priority_class(labels, annotations, denied):
    copy = job(2, None, annotations, {LABEL: "research", PRIORITY: "urgent", **labels})
    cluster = (*without_topology(), none_of(API, "WorkloadPriorityClass"))
    assert errors(reviewed(copy, *cluster)) == denied
