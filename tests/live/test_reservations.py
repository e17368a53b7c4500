"""Releasing what a job cannot use, with the engine as the webhook of a stand-in API server."""

import pytest

from tests.schedulers.volcano.builders import priority_class, volcano_config
from tests.support import (
    GPU,
    REQUIRED,
    TRAINER_USER,
    make,
    node,
    pod_group,
    policy,
    queue,
    rack_hyper_nodes,
    rack_nodes,
    reviewed,
    runtime,
    stage,
    train_job,
)
from tests.workloads.kubeflow.builders import usual
from tests.workloads.test_job import VOLCANO_MINIMUM, job, template
from webhook.engine.environment import environment_of
from webhook.kube.kinds import Ref
from webhook.kube.patch import update
from webhook.live.errors import ApiError
from webhook.live.reservations import Releaser
from webhook.model.annotations import MIN_RESOURCES, RELEASED
from webhook.schedulers.volcano.kinds import POD_GROUP

FULL, NONE = {"cpu": "2", GPU: "16"}, {"cpu": "0", GPU: "0"}
REF = Ref(POD_GROUP, "team-a", "train")
POD = {"requests": {"cpu": "1"}, "limits": {GPU: "8"}}


def _without_totals(group):
    notes = group["metadata"].get("annotations", {}).items()
    others = {key: value for key, value in notes if key not in (MIN_RESOURCES, RELEASED)}
    group = update(group, ("metadata",), {"annotations": others})
    return update(group, ("spec",), {"minResources": None})


class Cluster:
    """It has one job, and the group that Trainer made of it."""

    def __init__(self, *others, **job):
        self.others, self.writes, self.refusal = [runtime(), queue(), *others], 0, 0
        job = self.submitted(**job)
        self.job = update(reviewed(job, *self.others).object, ("metadata",), {"uid": "1"})
        self.cached, self.group, self.neighbours, self.their_groups = None, None, {}, {}
        self.group_is_applied()
        self.releaser = Releaser(self, self.environment)

    def submitted(self, **fields):
        return train_job(resources=POD, **fields)

    def environment(self):
        return environment_of([*self.others, self.cached or self.job], namespace="team-a")

    def admit(self, group, user=""):
        result = reviewed(group, *self.others, self.job, old=self.group, user=user)
        assert result.allowed
        self.group = result.object

    def group_is_applied(self):
        group = self.group or pod_group(owner=self.job)
        self.admit(update(group, ("spec", "minResources"), {"cpu": "2"}), TRAINER_USER)

    def get(self, ref, _):
        return self.group if ref == REF else self.neighbours.get(ref.name, self.job)

    def request(self, method, path, query, timeout, body):
        assert (method, path.rpartition("v1beta1")[2]) == (
            "PUT",
            "/namespaces/team-a/podgroups/train",
        )
        assert _without_totals(body) == _without_totals(self.group)
        self.writes += 1
        if self.refusal:
            raise ApiError("refused", self.refusal)
        self.admit(body)
        return self.group

    @property
    def totals(self):
        return self.group["spec"].get("minResources")

    def suspend(self, suspend=True):
        self.job = update(self.job, ("spec",), {"suspend": suspend})

    def settled(self, now=0):
        self.releaser.settle({REF: self.group, **self.their_groups}, now)
        return self.totals


class WithKubeflow(Cluster):
    """Its operator copies the job's totals into the group."""

    def submitted(self, **fields):
        return usual("TFJob", "volcano", 1, POD, **fields)

    def environment(self):
        return environment_of(self.others, namespace="team-a")

    def group_is_applied(self):
        totals = self.job["spec"]["runPolicy"]["schedulingPolicy"]["minResources"]
        group = self.group or pod_group(owner=self.job)
        self.admit(update(group, ("spec",), {"minResources": totals}))


class WithOwnGroup(Cluster):
    def group_is_applied(self):
        self.admit(pod_group(per_pod={"cpu": "1", GPU: "8"}))


@pytest.fixture
def cluster():
    return Cluster()


def test_a_suspended_job_lets_go_until_it_is_resumed(cluster):
    assert cluster.settled() == FULL
    cluster.suspend()
    assert cluster.settled() == NONE
    cluster.group_is_applied()
    assert cluster.totals == NONE
    cluster.suspend(False)
    assert (cluster.settled(), cluster.writes) == (FULL, 2)


def test_admission_alone_never_releases_since_it_could_not_restore(cluster):
    cluster.suspend()
    cluster.group_is_applied()
    assert cluster.totals == FULL


@pytest.mark.parametrize(
    ("kind", "status", "totals"),
    [("Complete", "True", NONE), ("Failed", "True", NONE), ("Failed", "False", FULL)],
)
def test_a_job_that_has_ended_lets_go(cluster, kind, status, totals):
    cluster.job = {**cluster.job, "status": {"conditions": [{"type": kind, "status": status}]}}
    assert cluster.settled() == totals


def test_restoring_is_no_growth_that_a_shrunken_queue_could_refuse(cluster):
    cluster.suspend()
    cluster.settled()
    cluster.others[1] = queue(capability={GPU: "8"})
    cluster.suspend(False)
    assert cluster.settled() == FULL


@pytest.mark.parametrize("change", [{"annotations": None}, {"uid": "2"}])
def test_a_group_that_is_not_ours_is_left_alone(cluster, change):
    cluster.suspend()
    cluster.job = update(cluster.job, ("metadata",), change)
    assert (cluster.settled(), cluster.writes) == (FULL, 0)


def test_a_policy_that_forbids_changes_stops_a_release_but_no_restoration(cluster):
    cluster.suspend()
    cluster.settled()
    cluster.others.append(policy(mutate=False))
    cluster.suspend(False)
    assert cluster.settled() == FULL
    cluster.suspend()
    assert cluster.settled() == FULL


def test_a_stale_cache_decides_no_write(cluster):
    cluster.cached = update(cluster.job, ("spec",), {"suspend": True})
    assert (cluster.settled(), cluster.writes) == (FULL, 0)


@pytest.mark.parametrize("status", [403, 409])
def test_a_refused_write_is_tried_again_ever_more_slowly(cluster, status):
    cluster.suspend()
    cluster.refusal = status
    for second in range(20):
        cluster.settled(second)
    assert cluster.writes == 5
    cluster.refusal = 0
    assert cluster.settled(31) == NONE


@pytest.mark.parametrize(
    ("others", "at_first"),
    [
        ([volcano_config(preempt=True), priority_class("low", -1)], {"cpu": "2", GPU: "0"}),
        ([volcano_config(text="actions: enqueue, allocate, reclaim")], {"cpu": "2", GPU: "0"}),
        ([volcano_config(text="actions: allocate, reclaim")], FULL),
        ([volcano_config(preempt=True)], FULL),
        ([volcano_config(), priority_class("low", -1)], FULL),
    ],
)
def test_a_gang_that_could_evict_gets_its_totals_once_it_is_in_its_queue(others, at_first):
    cluster = Cluster(*others)
    assert cluster.totals == cluster.settled() == at_first
    cluster.group = {**cluster.group, "status": {"phase": "Inqueue"}}
    assert cluster.settled(1) == FULL


EACH_SORT = pytest.mark.parametrize(
    ("sort", "released"), [(Cluster, NONE), (WithKubeflow, NONE), (WithOwnGroup, None)]
)


@EACH_SORT
def test_a_gang_reserves_nothing_while_a_cordon_leaves_it_no_room(sort, released):
    cluster = sort(node("a"), node("b"))
    assert cluster.settled() == FULL
    cluster.others[-1] = node("b", unschedulable=True)
    assert cluster.settled() == released
    cluster.group_is_applied()
    assert cluster.totals == released
    cluster.others[-1] = node("b")
    assert (cluster.settled(), cluster.writes) == (FULL, 2)


@EACH_SORT
def test_a_gang_that_is_stuck_from_the_start_never_reserves(sort, released):
    cluster = sort(node("a"), node("b", unschedulable=True))
    assert (cluster.totals, cluster.settled(), cluster.writes) == (released, released, 0)
    cluster.others.append(node("c"))
    assert cluster.settled() == FULL


@EACH_SORT
def test_a_running_gang_keeps_its_totals_through_a_cordon(sort, released):
    cluster = sort(node("a"), node("b"))
    cluster.group = {**cluster.group, "status": {"phase": "Running"}}
    cluster.others[-1] = node("b", unschedulable=True)
    assert cluster.settled() == FULL


@EACH_SORT
@pytest.mark.parametrize(
    "tight",
    [
        [queue(capability={GPU: "8"})],
        [queue(state="Closed")],
        [queue(), queue("other", guarantee={"resource": {GPU: "8"}})],
    ],
)
def test_a_gang_reserves_nothing_in_a_queue_that_can_no_longer_hold_it(sort, released, tight):
    cluster = sort(node("a"), node("b"))
    roomy = cluster.others
    cluster.others = [*roomy, *tight]
    assert cluster.settled() == FULL  # They keep it out of the queue, which harms nobody.
    cluster.group = {**cluster.group, "status": {"phase": "Inqueue"}}
    assert cluster.settled(1) == cluster.settled(2) == released
    cluster.others = roomy
    assert (cluster.settled(3), cluster.writes) == (FULL, 2)


def test_a_gang_is_stuck_if_its_own_nodes_or_its_tier_cannot_hold_it():
    mistyped = runtime(stage(pod={"nodeSelector": {"pool": "h10O"}}))
    assert Cluster(mistyped, *rack_nodes()).totals == NONE
    small_racks = (*rack_nodes(size=1), *rack_hyper_nodes())
    assert Cluster(*small_racks, annotations={REQUIRED: "rack"}).totals == NONE
    assert Cluster(*small_racks, annotations={REQUIRED: "block"}).totals == FULL


def test_totals_that_a_person_chose_are_never_released():
    own = WithKubeflow(node("a"), scheduling={"minResources": FULL})
    assert (own.settled(), own.writes) == (FULL, 0)
    group = pod_group(per_pod={"cpu": "1", GPU: "8"}, minResources={"cpu": "3"})
    assert reviewed(group, node("a")).object["spec"]["minResources"] == {"cpu": "3"}


def test_restoring_an_operators_group_is_no_growth_either():
    cluster = WithKubeflow(node("a"), node("b", unschedulable=True))
    cluster.others[1:] = [queue(capability={GPU: "8"}), node("a"), node("b")]
    assert cluster.settled() == FULL


def test_a_group_that_admission_never_saw_is_not_given_totals():
    cluster = WithOwnGroup(node("a"), node("b"))
    cluster.group = pod_group(per_pod={GPU: "8"})
    assert (cluster.settled(), cluster.writes) == (None, 0)


def test_a_handmade_group_notes_its_totals_only_while_they_are_released():
    cluster = WithOwnGroup(node("a"))
    assert GPU in cluster.group["metadata"]["annotations"]["gangkeeper.dev/min-resources"]
    cluster.others += [node("b"), policy(mutate=False)]
    assert cluster.settled() == FULL
    assert "gangkeeper.dev/min-resources" not in cluster.group["metadata"]["annotations"]


def beside(cluster, owner, totals=FULL):
    """Add the group that Volcano made of this owner, and has let into its queue."""
    owner = update(owner, ("metadata",), {"name": "theirs", "uid": "2"})
    group = pod_group(owner=owner, name="theirs", minResources=totals)
    cluster.neighbours = {"theirs": owner}
    cluster.their_groups = {
        Ref(POD_GROUP, "team-a", "theirs"): group | {"status": {"phase": "Inqueue"}}
    }


def their_job(**spec):
    return job(2, template("volcano", **spec), {VOLCANO_MINIMUM: "2"})


@EACH_SORT
@pytest.mark.parametrize(
    "owner",
    [
        their_job(nodeSelector={"pool": "h10O"}),
        update(their_job(), ("spec",), {"suspend": True}),
        make("apps/v1", "ReplicaSet", "r"),
    ],
)
def test_our_totals_keep_no_gang_behind_another_group_that_may_be_stuck(sort, released, owner):
    cluster = sort(node("a"), node("b"))
    beside(cluster, owner)
    assert cluster.settled() == released
    cluster.group = {**cluster.group, "status": {"phase": "Inqueue"}}
    cluster.their_groups = {}  # It was let in without its totals, so they stay off.
    assert (cluster.settled(1), cluster.writes) == (released, 1)
    cluster.group = {**cluster.group, "status": {"phase": "Running"}}
    assert cluster.settled(2) == FULL
    assert RELEASED not in str(cluster.group)


@pytest.mark.parametrize(
    ("owner", "totals"),
    [(their_job(), FULL), (their_job(nodeSelector={"pool": "h10O"}), {"cpu": "2"})],
)
def test_a_gang_keeps_its_totals_behind_a_group_that_only_waits_or_reserves_no_device(
    owner, totals
):
    cluster = Cluster(node("a"), node("b"))
    beside(cluster, owner, totals)
    assert (cluster.settled(), cluster.writes) == (FULL, 0)


def test_a_gang_that_is_still_outside_its_queue_gets_its_totals_back_when_the_other_group_goes():
    cluster = Cluster(node("a"), node("b"))
    beside(cluster, make("apps/v1", "ReplicaSet", "r"))
    assert cluster.settled() == NONE
    cluster.their_groups = {}
    assert cluster.settled(1) == FULL
