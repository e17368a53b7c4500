"""Each scheduler's count of a Ray object, and what is written for it."""

import pytest

from tests.releases import KAI_0_17
from tests.schedulers.kai import builders as kai
from tests.schedulers.kueue import builders as kueue
from tests.support import (
    GPU,
    QUEUE_KEY,
    REQUIRED,
    finding,
    policy,
    queue,
    rack_nodes,
    record,
    reviewed,
    two_racks,
)
from tests.workloads.ray.builders import (
    GANG,
    KINDS,
    flag,
    found,
    group,
    job,
    ray,
    selecting,
    template,
)

QUEUE = "volcano.sh/queue-name"
MODE, TIER = "volcano.sh/network-topology-mode", "volcano.sh/network-topology-highest-tier-allowed"
KAI, IN_KUEUE = "kai-scheduler", {kueue.LABEL: "research"}
ELASTIC = {"kueue.x-k8s.io/elastic-job": "true"}


def totals(result):
    return record(result, "min-member"), record(result, "min-resources")


@pytest.mark.parametrize(
    ("scheduler", "autoscaled", "members", "needs"),
    [
        ("volcano", False, 7, {"cpu": "1", GPU: "48"}),
        ("volcano", True, 3, {"cpu": "1500m", "memory": "512Mi", GPU: "16"}),
        ("coscheduling", True, 7, {"cpu": "1500m", "memory": "512Mi", GPU: "48"}),
        ("kai", False, 3, {"cpu": "1", GPU: "16"}),
        ("yunikorn", False, 3, {"cpu": "1", GPU: "16"}),
        ("native", False, 7, {"cpu": "1", GPU: "48"}),
    ],
)
def test_each_scheduler_has_its_own_count(scheduler, autoscaled, members, needs):
    cluster = ray(group(3, 1, 4, numOfHosts=2), labels=GANG, autoscaled=autoscaled)
    assert totals(reviewed(cluster, flag(scheduler))) == (members, needs)


@pytest.mark.parametrize(
    ("mode", "cpu"), [("K8sJobMode", "1500m"), ("SidecarMode", "1500m"), ("HTTPMode", "1")]
)
def test_the_submitter_takes_room_on_volcano_and_is_not_waited_for(mode, cpu):
    members, needs = totals(reviewed(job(submissionMode=mode), flag("volcano")))
    assert (members, needs["cpu"]) == (3, cpu)


@pytest.mark.parametrize("kind", KINDS)
def test_with_no_gang_scheduler_a_cluster_that_is_too_large_is_admitted_untouched(kind):
    result = reviewed(ray(group(9), kind=kind), *rack_nodes(), policy(fixedCapacity=True))
    assert (found(result), result.patch) == ([("warning", "gang-does-not-fit")], [])


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        (policy(), [("warning", "queue-too-small")]),
        (flag("volcano"), [("error", "queue-too-small")]),
        (flag("none"), []),
    ],
)
def test_a_volcano_queue_denies_only_where_a_policy_states_the_flag(stated, expected):
    small = queue("research", capability={GPU: "8"})
    assert found(reviewed(ray(labels={QUEUE: "research"}), small, stated)) == expected


@pytest.mark.parametrize("kind", KINDS)
def test_volcanos_queue_and_level_become_labels_once(kind):
    cluster = (*two_racks(), queue("research"))
    asked = ray(kind=kind, annotations={REQUIRED: "rack", QUEUE_KEY: "research"})
    result = reviewed(asked, *cluster)
    assert result.object["metadata"]["labels"] == {QUEUE: "research", MODE: "hard", TIER: "1"}
    assert (found(result), reviewed(result.object, *cluster).patch) == ([], [])


def test_auto_requires_no_level_that_the_autoscaler_would_outgrow():
    def labels(most):
        asked = ray(group(1, 1, most), annotations={REQUIRED: "auto"}, autoscaled=True)
        written = reviewed(asked, *two_racks(), flag("volcano")).object["metadata"]["labels"]
        return written[MODE], written[TIER]

    assert [labels(2), labels(4), labels(None)] == [("hard", "1"), ("hard", "2"), ("soft", "1")]


@pytest.mark.parametrize("labels", [{MODE: "Hard", TIER: "1"}, {MODE: "hard", TIER: "rack"}])
def test_topology_labels_of_which_kuberay_makes_no_podgroup_are_denied(labels):
    assert found(reviewed(ray(labels=labels), flag("volcano"))) == [("error", "controller-refuses")]


def test_replicas_above_the_maximum_inflate_the_podgroup():
    result = reviewed(ray(group(5, 1, 2)), flag("volcano"))
    assert finding(result, "replicas-out-of-range").message == (
        "the PodGroup's minResources counts 5 pods of workers, and KubeRay creates 2"
    )


def test_the_flag_overwrites_the_scheduler_that_pods_name():
    result = reviewed(ray(group(None, 2), scheduler=KAI), flag("volcano"))
    assert (found(result), [gang.scheduler for gang in result.subject.gangs]) == ([], ["volcano"])


@pytest.mark.parametrize(
    ("stuck", "scheduler"),
    [(job(), "coscheduling"), (job(), "kai"), (selecting(), "volcano")],
)
def test_a_rayjob_that_the_flag_never_starts_is_denied(stuck, scheduler):
    assert found(reviewed(stuck, flag(scheduler))) == [("error", "controller-refuses")]
    assert found(reviewed(stuck, flag("none"))) == []


def test_a_rayjob_that_relies_on_the_flag_for_kai_is_warned_about_its_mode():
    labels = {kai.QUEUE: "research"}
    assert found(reviewed(job(labels=labels))) == [("warning", "controller-refuses")]
    assert found(reviewed(job(labels=labels, submissionMode="HTTPMode"))) == []
    assert found(reviewed(job(labels=labels, scheduler=KAI))) == []


@pytest.mark.parametrize(
    ("workers", "rule"),
    [
        (group(None, 2), "gang-not-formed"),
        (group(3, 0, 2), "gang-not-formed"),
        (group(2, suspend=True), "gang-not-formed"),
        (group(name="GPU_workers"), "subgroup-name-invalid"),
        (group(name="headgroup"), "subgroup-name-invalid"),
    ],
)
def test_a_group_that_kai_never_starts_is_denied_with_no_flag(workers, rule):
    assert found(reviewed(ray(workers, scheduler=KAI), KAI_0_17)) == [("error", rule)]


@pytest.mark.parametrize(
    "workers", [group(3, 1, 2), group(0, suspend=True), group(0, name="GPU_workers")]
)
def test_kai_starts_a_cluster_whose_odd_group_it_does_not_wait_for(workers):
    assert found(reviewed(ray(workers, scheduler=KAI))) == []


def test_kai_waits_for_a_head_that_goes_to_another_scheduler():
    mixed = ray(group(pod=template({GPU: "8"}, KAI)))
    assert found(reviewed(mixed)) == [("warning", "gang-not-formed")]
    assert found(reviewed(mixed, flag("none"))) == [("error", "gang-not-formed")]
    assert found(reviewed(mixed, flag("kai"))) == []


def test_kais_level_goes_on_the_top_owner():
    asked = ray(kind="RayService", scheduler=KAI, annotations={REQUIRED: kai.RACK})
    written = reviewed(asked, kai.kai_topology(), *rack_nodes()).object["metadata"]["annotations"]
    assert (written[kai.NAME], written[kai.HARD]) == ("fabric", kai.RACK)


def test_a_groups_own_level_on_kai_binds_that_group():
    def findings(replicas):
        own = {"annotations": {kai.NAME: "fabric", kai.HARD: kai.RACK}}
        cluster = ray(group(replicas, pod=template({GPU: "8"}, metadata=own)), scheduler=KAI)
        return found(reviewed(cluster, kai.kai_topology(), *rack_nodes()))

    assert (findings(2), findings(3)) == ([], [("warning", "gang-does-not-fit")])


def test_kueue_counts_replicas_as_written_with_the_submitter_and_the_autoscaler():
    result = reviewed(job(group(1, 2), labels=IN_KUEUE, annotations=ELASTIC, autoscaled=True))
    assert record(result, "min-resources") == {"cpu": "2", "memory": "712Mi", GPU: "8"}
    assert found(result) == [("warning", "replicas-out-of-range")]


@pytest.mark.parametrize(
    "refused",
    [
        ray(labels=IN_KUEUE, autoscaled=True),
        ray(group(name="head"), labels=IN_KUEUE),
        ray(*(group(name=f"g{i}") for i in range(18)), labels=IN_KUEUE),
        job(labels=IN_KUEUE, shutdownAfterJobFinishes=False),
        job(labels=IN_KUEUE, clusterSelector={"ray.io/cluster": "shared"}),
    ],
)
def test_what_kueues_webhook_refuses_is_denied(refused):
    assert found(reviewed(refused)) == [("error", "kueue-refuses")]


def test_kueues_level_goes_on_the_workers_and_start_params_are_filled_in():
    asked = ray(group(1), labels=IN_KUEUE, annotations={REQUIRED: kueue.RACK})
    del asked["spec"]["headGroupSpec"]["rayStartParams"]
    cluster = (*kueue.with_topology(gpu={GPU: 64, "cpu": 64}), *rack_nodes())
    result = reviewed(asked, *cluster)
    spec = result.object["spec"]
    written = spec["workerGroupSpecs"][0]["template"]["metadata"]["annotations"]
    assert written[f"{kueue.PODSET}-required-topology"] == kueue.RACK
    assert spec["headGroupSpec"]["rayStartParams"] == {}
    assert (found(result), reviewed(result.object, *cluster).patch) == ([], [])
    assert reviewed(asked, *cluster, old=result.object).object == result.object


def test_an_autoscaled_cluster_is_no_native_gang():
    result = reviewed(ray(labels=GANG, autoscaled=True), flag("native"))
    assert (found(result), result.patch) == ([("warning", "gang-not-formed")], [])


def test_pods_that_name_an_unknown_scheduler_are_not_patched():
    asked = ray(scheduler="other", annotations={REQUIRED: "rack"})
    assert reviewed(asked, *two_racks()).patch == []
