"""The way from the label to a quota."""

import pytest

from tests.schedulers.kueue.builders import (
    API,
    LABEL,
    MPI,
    NO_COHORTS,
    cluster_queue,
    cohort,
    flavor,
    gpus,
    local_queue,
    plain_runtime,
    pods,
    queued,
    resource_group,
    with_topology,
    without_topology,
)
from tests.support import (
    GPU,
    TODAY,
    errors,
    finding,
    gangkeeper,
    make,
    none_of,
    policy,
    reviewed,
    train_job,
    warnings,
    write,
)
from webhook import Request
from webhook.engine.admission import review
from webhook.engine.environment import environment_of
from webhook.schedulers.kueue.kinds import COHORT
from webhook.structs import replace

IN_COHORT = {"cohortName": "all"}


def judged(job, *cluster):
    return reviewed(job, plain_runtime(), *cluster)


def quota(nominal, **limits):
    return {GPU: {"nominalQuota": nominal, **limits}}


def most_gpus(*cluster):
    """The largest job that is admitted, in pods of one GPU."""
    cluster = (flavor(), local_queue(), *cluster)
    sizes = range(1, 66)
    return max(
        (n for n in sizes if judged(queued(n, resources=gpus(1)), *cluster).allowed), default=0
    )


def test_the_queue_as_an_annotation_is_refused_and_never_turned_into_the_label():
    result = judged(train_job(annotations={LABEL: "research"}))
    assert errors(result) == ["queue-name-misplaced"]
    assert "labels" not in result.object["metadata"]


@pytest.mark.parametrize(
    ("label", "severities"), [("research", []), ("other", ["warning"]), ("default", ["error"])]
)
def test_beside_a_label_the_annotation_denies_only_where_kueue_filled_the_label_in(
    label, severities
):
    result = judged(queued(queue=label, annotations={LABEL: "research"}))
    assert [each.severity for each in result.findings] == severities


def test_a_default_queue_does_not_hand_a_job_to_kueue():
    result = judged(train_job(), *with_topology(), policy(defaults={"queue": "research"}))
    assert "labels" not in result.object["metadata"]


def test_a_local_queue_must_be_in_the_jobs_namespace():
    cluster = (*without_topology(), local_queue("reserch", "team-b"))
    found = finding(judged(queued(queue="reserch"), *cluster), "queue-missing")
    assert (found.severity, found.hint) == ("error", 'Did you mean "research"?')


def test_unknown_queues_are_skipped():
    result = judged(queued())
    assert not result.findings
    assert {"queue-missing", "queue-too-small"} <= {each.rule for each in result.skipped}


def test_a_missing_cluster_queue_is_an_error_only_where_they_are_known():
    assert not judged(queued(), local_queue()).findings
    result = judged(queued(), local_queue(), none_of(API, "ClusterQueue"))
    assert errors(result) == ["queue-missing"]


@pytest.mark.parametrize(
    "cluster",
    [
        [local_queue(stopPolicy="Hold"), cluster_queue()],
        [local_queue(), cluster_queue(spec={"stopPolicy": "HoldAndDrain"})],
        [local_queue(), cluster_queue(), flavor("another")],
    ],
)
def test_a_queue_that_waits_for_an_operator_only_warns(cluster):
    result = judged(queued(), *cluster)
    assert (errors(result), warnings(result)) == ([], ["queue-closed"])


@pytest.mark.parametrize(
    ("selector", "labels", "allowed"),
    [
        ({"matchLabels": {"team": "a"}}, {"team": "a"}, True),
        ({"matchLabels": {"team": "a"}}, {"team": "b"}, False),
        ({"matchLabels": {"team": "a"}}, None, True),
        ({"matchLabels": {"kubernetes.io/metadata.name": "team-a"}}, None, True),
        (None, None, False),
    ],
)
def test_a_cluster_queue_takes_only_the_namespaces_that_it_selects(selector, labels, allowed):
    namespace = [make("v1", "Namespace", "team-a", {"labels": labels})] if labels else []
    queue = cluster_queue(spec={"namespaceSelector": selector})
    assert judged(queued(), local_queue(), queue, *namespace).allowed == allowed


def test_equal_fits_and_the_error_gives_both_numbers_and_the_queue():
    assert not judged(queued(4), *without_topology(gpu=32)).findings
    message = finding(judged(queued(5), *without_topology(gpu=32)), "queue-too-small").message
    assert all(word in message for word in ("40 nvidia.com/gpu", "is 32", '"shared"'))


@pytest.mark.parametrize(
    ("ours", "theirs", "most"),
    [
        (quota(8), quota(16), 24),
        (quota(0), quota(16), 16),
        (quota(8, borrowingLimit=4), quota(16), 12),
        (quota(8, borrowingLimit=0), quota(16), 8),
        (quota(8), quota(16, lendingLimit=2), 10),
        (quota(8, lendingLimit=0), quota(16), 24),
    ],
)
def test_borrowing_counts_as_room(ours, theirs, most):
    queues = (cluster_queue(spec=IN_COHORT, gpu=ours), cluster_queue("b", IN_COHORT, gpu=theirs))
    assert most_gpus(*queues, cluster_queue("stranger"), NO_COHORTS) == most


@pytest.mark.parametrize(
    ("cohorts", "most"),
    [
        ([cohort("all", gpu=4)], 12),
        ([cohort("all", "org"), cohort("far", "org")], 24),
        ([cohort("all", "org"), cohort("far", "org"), cohort("org", gpu=2)], 26),
        ([cohort("all", "org", gpu=quota(0, borrowingLimit=3)), cohort("far", "org")], 11),
        ([cohort("all", "org"), cohort("far", "org", gpu=quota(0, lendingLimit=5))], 13),
    ],
)
def test_cohorts_lend_through_their_hierarchy(cohorts, most):
    far = cluster_queue("b", {"cohortName": "far"}, gpu=16)
    assert most_gpus(cluster_queue(spec=IN_COHORT, gpu=8), far, *cohorts) == most


def test_a_cycle_of_cohorts_ends():
    cohorts = (cohort("all", "org"), cohort("org", "all"))
    assert most_gpus(cluster_queue(spec=IN_COHORT, gpu=8), *cohorts) >= 8


def test_while_cohorts_cannot_be_read_only_a_borrowing_limit_denies():
    def unread(gpu):
        cluster = [plain_runtime(), local_queue(), cluster_queue(spec=IN_COHORT, gpu=gpu)]
        known = environment_of(cluster)
        stale = replace(known, cluster=known.cluster.knowing([COHORT], complete=False))
        return review(Request(queued(2)), stale, TODAY)

    assert warnings(unread(8)) == ["queue-too-small"]
    assert errors(unread(quota(8, borrowingLimit=4))) == ["queue-too-small"]


def test_files_with_no_cohort_describe_a_cluster_with_none():
    assert most_gpus(cluster_queue(spec=IN_COHORT, gpu=8)) == 8


def test_v1beta1_names_the_cohort_differently():
    queues = [cluster_queue(name, {"cohort": "all"}, gpu=8) for name in ("shared", "b")]
    old = [queue | {"apiVersion": "kueue.x-k8s.io/v1beta1"} for queue in queues]
    assert most_gpus(*old, NO_COHORTS) == 16


def test_a_pod_set_is_not_split_over_flavors():
    assert most_gpus(cluster_queue(gpu=8, spot=12), flavor("spot")) == 12


def test_one_flavor_must_have_room_for_every_resource():
    queue = cluster_queue(gpu={GPU: 16, "cpu": 1}, spot={GPU: 8, "cpu": 64})
    job = queued(resources={"limits": {GPU: "8", "cpu": "4"}})
    assert errors(judged(job, queue, local_queue())) == ["queue-too-small"]


@pytest.mark.parametrize(("spot", "allowed"), [(8, True), (7, False)])
def test_pod_sets_may_take_different_flavors(spot, allowed):
    stages = (pods("launcher"), pods(role=None, resources=gpus(8)))
    cluster = (plain_runtime(*stages, ml=MPI), cluster_queue(gpu=16, spot=spot), local_queue())
    assert reviewed(queued(2), *cluster).allowed == allowed


def test_quota_is_reserved_for_a_finished_initializer_too():
    first = pods("init", None, resources=gpus(1))
    then = pods(dependsOn=[{"name": "init", "status": "Complete"}])
    result = reviewed(queued(2), plain_runtime(first, then), *without_topology(gpu=16))
    assert "17 nvidia.com/gpu" in finding(result, "queue-too-small").message


def test_pods_are_counted_where_the_queue_has_a_quota_for_them():
    assert most_gpus(cluster_queue(gpu={GPU: 64, "pods": 3})) == 3


@pytest.mark.parametrize(
    ("spec", "pod", "allowed"),
    [
        ({"nodeLabels": {"model": "old"}}, {"nodeSelector": {"model": "new"}}, False),
        ({"nodeLabels": {"model": "old"}}, {"nodeSelector": {"zone": "a"}}, True),
        ({"nodeTaints": [{"key": "spot", "effect": "NoSchedule"}]}, {}, False),
        ({"nodeTaints": [{"key": "spot", "effect": "PreferNoSchedule"}]}, {}, True),
        (
            {"nodeTaints": [{"key": "spot", "effect": "NoSchedule"}]},
            {"tolerations": [{"key": "spot", "operator": "Exists"}]},
            True,
        ),
    ],
)
def test_only_flavors_that_suit_the_pods_count(spec, pod, allowed):
    cluster = (plain_runtime(pods(pod=pod)), flavor(), flavor("spot", **spec), local_queue())
    assert reviewed(queued(2), *cluster, cluster_queue(gpu=8, spot=16)).allowed == allowed
    assert reviewed(queued(2), *cluster, cluster_queue(spot=16)).allowed == allowed


def test_a_resource_without_quota_only_warns_since_kueue_may_be_set_to_ignore_it():
    result = judged(queued(resources={"limits": {GPU: "8", "cpu": "1"}}), *without_topology())
    assert (errors(result), warnings(result)) == ([], ["queue-too-small"])


def test_each_resource_group_has_its_own_flavors():
    groups = [resource_group(gpu=16), resource_group(cpu={"cpu": 7})]
    job = queued(resources={"limits": {GPU: "8", "cpu": "4"}})
    result = judged(job, local_queue(), cluster_queue(spec={"resourceGroups": groups}))
    assert "8 cpu" in finding(result, "queue-too-small").message


def test_without_the_runtime_the_size_is_an_estimate_that_does_not_deny():
    result = reviewed(queued(8), *without_topology(gpu=8))
    assert result.allowed
    assert "queue-too-small" in warnings(result)


@pytest.mark.parametrize("spec", [{"resourceGroups": 3}, {"cohortName": []}])
def test_a_malformed_queue_in_the_cohort_does_not_deny(spec):
    queues = (cluster_queue(spec=IN_COHORT, gpu=8), cluster_queue("b", IN_COHORT | spec))
    assert judged(queued(2), local_queue(), *queues, NO_COHORTS).allowed


def test_a_policy_limits_the_local_queue():
    limits = policy(limits={"queues": ["research"]})
    assert judged(queued(), limits).allowed
    assert errors(judged(queued(queue="other"), limits)) == ["limit-queue"]


def test_explain_shows_a_local_queue_under_its_cluster_queue_and_cohorts(tmp_path):
    cluster = (local_queue(), cluster_queue(spec=IN_COHORT, gpu=8), cohort("all", "org", gpu=4))
    state = write(tmp_path / "cluster.yaml", *cluster)
    shown = gangkeeper("explain", "--queue", "research", "-n", "team-a", "--cluster", state).stdout
    assert all(word in shown for word in ("Cohort/org", "ClusterQueue/shared", "12 nvidia.com/gpu"))
