"""Fit for each flavor, and the levels that Kueue's own placement allows."""

import pytest

from tests.schedulers.kueue.builders import (
    BLOCK,
    RACK,
    after_initializer,
    asked,
    cohort,
    flavor,
    gpus,
    plain_runtime,
    pods,
    podset,
    pool,
    queue_of,
    queued,
    sized,
    to_hosts,
    topology,
)
from tests.support import (
    GPU,
    PREFERRED,
    REQUIRED,
    errors,
    finding,
    make,
    node,
    policy,
    reviewed,
    warnings,
)
from webhook.kube.nodes import HOSTNAME

FIXED = policy("fixed", fixedCapacity=True)
FIT = "gang-does-not-fit"
PORT = {
    "containers": [
        {"name": "node", "ports": [{"name": "ssh", "containerPort": 22, "hostPort": 22}]}
    ]
}
IN_RACK, IN_BLOCK = (podset(required_topology=label) for label in (RACK, BLOCK))


def judged(job, *cluster, **stage):
    return reviewed(job, plain_runtime(pods(**stage)), *cluster)


def led_by(launcher, workers):
    return plain_runtime(pods("launcher", None, resources=launcher), pods(resources=workers))


def taint(key):
    return {"key": key, "effect": "NoSchedule"}


def tolerating(key):
    return {"key": key, "operator": "Exists"}


@pytest.mark.parametrize("has_topology", [False, True])
def test_the_nodes_of_two_flavors_do_not_add_up(has_topology):
    pools = [each for name in "ab" for each in pool(name, 1, has_topology=has_topology)]
    cluster = (*pools, *queue_of(a=64, b=64), FIXED)
    assert not judged(queued(1), *cluster).findings
    found = finding(judged(queued(2), *cluster), FIT)
    assert found.severity == "error"
    assert 'in flavor "a"; b does no better' in found.message


def test_only_the_nodes_of_a_flavor_with_the_quota_count():
    cluster = (*pool("a", 2), *pool("b", 1, 1), *queue_of(a=8, b=64))
    assert asked(judged(queued(2, "auto"), *cluster).object) == {"node": IN_BLOCK}
    assert "a has a quota of only 8" in finding(judged(queued(2, "rack"), *cluster), FIT).message


def test_kueue_goes_on_to_the_next_flavor_only_if_it_places_the_pods_itself():
    def found(has_topology):
        pools = (*pool("a", 1, has_topology=has_topology), *pool("b", 2, has_topology=has_topology))
        return judged(queued(2), *pools, *queue_of(a=64, b=64), FIXED).findings

    assert not found(True)
    (only,) = found(False)
    assert (only.severity, '"a", the first with quota' in only.message) == ("warning", True)


@pytest.mark.parametrize(("when", "rules"), [("MayStopSearch", [FIT]), ("TryNextFlavor", [])])
def test_a_queue_may_pass_over_a_flavor_in_which_the_job_would_borrow(when, rules):
    spec = {"cohortName": "all", "flavorFungibility": {"whenCanBorrow": when}}
    pools = (*pool("a", 1, has_topology=False), *pool("b", 2, has_topology=False))
    cluster = (*pools, *queue_of(spec, a=8, b=16), cohort("all", a=64))
    assert warnings(judged(queued(2), *cluster)) == rules


def test_pod_sets_move_through_the_flavors_in_step():
    """Only the launcher in b and the workers in a would do, and Kueue never tries that."""
    cluster = (*pool("a", 2), *pool("b", 1), *queue_of(a=64, b=64))
    result = reviewed(queued(2, resources={}), led_by(gpus(8), gpus(8)), *cluster)
    assert "even to an idle queue" in finding(result, FIT).message


@pytest.mark.parametrize(
    "wish",
    [{"annotations": {REQUIRED: "auto"}}, {"policy": {"required": "rack"}}],
)
@pytest.mark.parametrize(
    ("nodes", "quota", "has_level"), [(2, 16, True), (1, 16, False), (2, 8, False)]
)
def test_a_level_that_nobody_required_by_name_needs_a_flavor_that_runs_the_job(
    wish, nodes, quota, has_level
):
    pools = (*pool("racked", nodes), *pool("plain", 2, has_topology=False))
    cluster = (*pools, *queue_of(racked=quota, plain=64), policy(topology=wish.get("policy", {})))
    result = judged(queued(annotations=wish.get("annotations")), *cluster)
    assert bool(asked(result.object)) == has_level
    assert (errors(result), warnings(result)) == ([], [] if has_level else ["topology-not-applied"])


@pytest.mark.parametrize("has_topology", [False, True])
def test_a_level_moves_no_cpu_job_onto_gpus_unless_it_is_required_by_name(has_topology):
    cpus = pool("cpu", 1, 1, has_topology=has_topology, room={GPU: "0"})
    cluster = (*cpus, *pool("gpu", 2), *queue_of(cpu=0, gpu=64))

    def level(word):
        return asked(judged(queued(2, word, resources=sized(90)), *cluster).object).get("node")

    assert level("auto") == (IN_BLOCK if has_topology else None)
    assert level("rack") == IN_RACK


def test_every_pod_set_gets_the_level_where_only_that_leads_to_its_quota():
    stages = (pods(name, None, resources=gpus(8)) for name in ("first", "second"))
    cluster = (*pool("gpu", 4), *pool("cpu", 1, has_topology=False), *queue_of(cpu=0, gpu=64))
    job = queued(annotations={PREFERRED: "rack"})
    result = reviewed(job, plain_runtime(*stages, pods()), *cluster)
    assert (set(asked(result.object)), result.findings) == ({"first", "second", "node"}, ())


def test_a_launcher_is_not_tied_to_workers_that_leave_it_no_room():
    cluster = (led_by(sized(8), sized(96, 8)), *pool("a", 1, 2), *queue_of(a=64), FIXED)
    result = reviewed(queued(2, "rack", resources={}), *cluster)
    assert asked(result.object) == {"node": IN_RACK}
    assert (errors(result), warnings(result)) == ([], ["topology-not-applied"])


def test_auto_keeps_a_launcher_that_is_a_rank_with_the_workers():
    cluster = (led_by(gpus(8), gpus(8)), *pool("a", 1, 2), *queue_of(a=64))
    result = reviewed(queued(2, "auto", resources={}), *cluster)
    paired = IN_BLOCK | podset(group_name="gangkeeper")
    assert (asked(result.object), result.findings) == ({"launcher": paired, "node": paired}, ())


def test_no_level_pins_workers_where_a_launcher_of_another_flavor_could_land():
    launcher = pods("launcher", None, resources=sized(8), pod={"nodeSelector": {RACK: "r0"}})
    cluster = (*pool("a", 3), flavor("any"), *queue_of(any=64, a=64))

    def has_level(cpu):
        job = queued(level="auto", resources=sized(cpu, 8))
        return bool(asked(reviewed(job, plain_runtime(launcher, pods()), *cluster).object))

    assert (has_level(88), has_level(89)) == (True, False)


@pytest.mark.parametrize(("cpu", "rules"), [(88, []), (89, [FIT])])
def test_an_initializer_is_placed_together_with_the_workers(cpu, rules):
    cluster = (after_initializer(sized(8)), *pool("a", 2), *queue_of(a=64))
    assert warnings(reviewed(queued(resources=sized(cpu, 8)), *cluster)) == rules


def test_nodes_count_only_with_the_label_of_every_level():
    bare = node("bare", {"pool": "a", HOSTNAME: "bare", RACK: "r0"})
    cluster = (*pool("a", 1), bare, *queue_of(a=64), FIXED)
    assert errors(judged(queued(2), *cluster)) == [FIT]


def test_a_cordoned_node_never_denies_and_never_proves():
    *cluster, last = pool("a", 2)
    cluster += (last | {"spec": {"unschedulable": True}}, *queue_of(a=64), FIXED)
    result = judged(queued(2, "auto"), *cluster)
    assert (errors(result), asked(result.object)) == ([], {})
    assert "ready nodes" in finding(result, FIT).message


def test_nodes_that_a_pool_may_add_silence_what_kueue_cannot_place_today():
    pools = policy(nodePools=[{"name": "more", "labels": {"pool": "a"}}], fixedCapacity=True)
    assert not judged(queued(4), *pool("a", 1), *queue_of(a=64), pools).findings


@pytest.mark.parametrize(("has_topology", "rules"), [(True, [FIT]), (False, [])])
def test_kueue_sees_no_toleration_that_a_plugin_adds(has_topology, rules):
    tainted = pool("a", 2, has_topology=has_topology, taints=[taint(GPU)])
    assert warnings(judged(queued(), *tainted, *queue_of(a=64))) == rules


@pytest.mark.parametrize(("has_topology", "allowed"), [(True, False), (False, True)])
def test_kueue_preempts_no_daemon(has_topology, allowed):
    spec = {"template": {"spec": {"containers": [{"name": "a", "resources": sized(2)}]}}}
    daemons = make("apps/v1", "DaemonSet", "agent", {"namespace": "ops"}, spec=spec)
    high = make("scheduling.k8s.io/v1", "PriorityClass", "high", value=10)
    cluster = (*pool("a", 2, has_topology=has_topology), *queue_of(a=64), daemons, high, FIXED)
    job = queued(resources=sized(96))
    assert judged(job, *cluster, pod={"priorityClassName": "high"}).allowed == allowed


@pytest.mark.parametrize(("gpu", "is_safe"), [(4, False), (5, True)])
def test_kueue_pins_pods_with_one_host_port_to_one_node(gpu, is_safe):
    job = queued(2, "auto", resources=gpus(gpu))
    result = judged(job, *pool("a", 2), *queue_of(a=64), pod=PORT)
    assert bool(asked(result.object)) == is_safe
    assert (
        "host port 22" in "".join(f.message for f in result.findings if f.rule == FIT)
    ) != is_safe


def test_kueue_does_not_heed_anti_affinity_between_racks():
    selector = {"matchLabels": {"jobset.sigs.k8s.io/jobset-name": "train"}}
    terms = [{"topologyKey": RACK, "labelSelector": selector}]
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    result = judged(queued(), *pool("a", 2, 2), *queue_of(a=64), pod={"affinity": apart})
    assert "against their anti-affinity" in finding(result, FIT).message


def spread(key, **more):
    selector = {"matchLabels": {"jobset.sigs.k8s.io/jobset-name": "train"}}
    rule = {"topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", **more}
    return {"topologySpreadConstraints": [{**rule, "labelSelector": selector}]}


def idle_node(rack):
    labels = {"pool": "a", BLOCK: "a", RACK: rack, HOSTNAME: "no-gpus"}
    return node("no-gpus", labels, {GPU: "0"})


@pytest.mark.parametrize("levels", [to_hosts(), topology()])
@pytest.mark.parametrize("scheduler", [None, "kai-scheduler"])
def test_a_spread_sees_only_the_domain_that_kueue_pins_the_pods_to(levels, scheduler):
    cluster = levels, *pool("a", 2), idle_node("r1"), *queue_of(a=64)[1:], FIXED
    pod = spread(RACK) | ({"schedulerName": scheduler} if scheduler else {})
    assert FIT not in {each.rule for each in judged(queued(), *cluster, pod=pod).findings}


@pytest.mark.parametrize(
    ("levels", "pod", "is_stuck"),
    [
        (to_hosts(), spread(HOSTNAME), False),
        (to_hosts(), spread(HOSTNAME, minDomains=2), True),
        (topology(), spread(HOSTNAME), True),
    ],
)
def test_a_spread_can_keep_pods_out_of_that_domain(levels, pod, is_stuck):
    cluster = levels, *pool("a", 1), idle_node("r0"), *queue_of(a=64)[1:]
    result = judged(queued(resources=gpus(1)), *cluster, pod=pod)
    assert ("1 can run under their spread" in str(result.findings)) == is_stuck


def test_with_no_host_level_kueue_adds_up_a_racks_nodes():
    _, *queue = queue_of(a=64)
    result = judged(queued(3, resources=gpus(5)), topology(), *pool("a", 2, 3), *queue)
    assert "pin 3 pods of node to a.r0, where 2 can run" in finding(result, FIT).message


@pytest.mark.parametrize(("is_late", "rules"), [(True, [FIT]), (False, [])])
def test_a_flavors_tolerations_replace_those_of_a_later_stage(is_late, rules):
    own = {"pod": {"tolerations": [tolerating("x")]}}
    runtime = after_initializer(sized(), **own) if is_late else plain_runtime(pods(**own))
    tainted = pool("a", 2, taints=[taint("x"), taint("y")], tolerations=[tolerating("y")])
    small = node("small", {"pool": "a", BLOCK: "a", RACK: "r9", HOSTNAME: "small"}, {GPU: "0"})
    assert warnings(reviewed(queued(), runtime, *tainted, small, *queue_of(a=64))) == rules


def test_each_topology_is_fitted_with_its_own_levels():
    short = (
        topology(RACK, HOSTNAME, name="short"),
        flavor("b", nodeLabels={"pool": "b"}, topologyName="short"),
    )

    def rules(*racks):
        cluster = (*pool("a", 1, 1), *pool("b", *racks)[1:], *short, *queue_of(a=64, b=64))
        return warnings(judged(queued(2, "rack"), *cluster))

    assert (rules(2), rules(1, 1)) == ([], [FIT])


@pytest.mark.parametrize(("racks", "level"), [((4,), IN_RACK), ((2, 3), IN_BLOCK), ((1, 3), None)])
def test_auto_counts_whole_slices(racks, level):
    slices = podset(slice_required_topology=RACK, slice_size="2")
    result = judged(queued(4, "auto"), *pool("a", *racks), *queue_of(a=64), asking=slices)
    assert asked(result.object).get("node") == level


@pytest.mark.parametrize(("cpu", "is_stuck"), [(48, True), (47, False)])
def test_a_leader_goes_with_workers_that_kueue_takes_for_smaller_than_they_are(cpu, is_stuck):
    limits = [{"type": "Container", "defaultRequest": {"cpu": "1"}}]
    defaults = make(
        "v1", "LimitRange", "defaults", {"namespace": "team-a"}, spec={"limits": limits}
    )
    workers = {"limits": {"cpu": str(cpu), GPU: "4"}}
    cluster = led_by(sized(1), workers), defaults, *pool("a", 1, 2), *queue_of(a=64)
    required, chosen = (
        reviewed(queued(2, level, resources={}), *cluster) for level in ("block", "auto")
    )
    assert ("where 1 can run because of cpu" in str(required.findings)) == is_stuck
    assert bool(asked(chosen.object)) != is_stuck
