"""`impact` on running and waiting gangs when nodes change, and on whole queues."""

import json

import pytest

from tests.overview.builders import made
from tests.questions.builders import KNOWN, SCHEDULERS, installation, nodes
from tests.support import GPU, gangkeeper, queue, write
from webhook.kube.patch import put
from webhook.kube.selector_text import parse_selector
from webhook.kube.selectors import matches

NODES = nodes((2, 2, 2))


@pytest.fixture
def impact(tmp_path):
    def impact(state, *flags, before=None, after=None):
        trees = []
        for name, objects in (("before", before), ("after", after)) if before is not None else ():
            (tmp_path / name).mkdir()
            write(tmp_path / name / "all.yaml", *objects)
            trees.append(tmp_path / name)
        file = write(tmp_path / "state.yaml", *state)
        return gangkeeper("impact", *trees, "--cluster", file, "-n", "team-a", *flags)

    return impact


def results(done):
    found = json.loads(done.stdout)["results"]
    return {each["name"]: (each["change"], each["findings"][0]["message"]) for each in found}


def cluster_with(scheduler, *gangs):
    cluster = [*NODES, *installation(scheduler, racks="abc")]
    return [*cluster, *KNOWN, *(o for each in gangs for o in made(scheduler, cluster, *each))]


IN_A, IN_B = ("one", 2, ["a0", "a1"], "rack"), ("two", 2, ["b0", "b1"], "rack")


@pytest.mark.parametrize("scheduler", SCHEDULERS)
@pytest.mark.parametrize(
    ("hosts", "said", "code"),
    [
        ("a0", "loses 1 of its 2 pods, on a0, and there is room for it to start again within", 0),
        ("a0,c0", "cannot start again at once", 0),
        ("a0,b0,c0", "can never start again", 1),
        ("a0,a1,b0,b1,c0,c1", "can never start again", 1),
    ],
)
def test_a_drain_names_the_gangs_that_lose_a_pod(scheduler, hosts, said, code, impact):
    selector = f"kubernetes.io/hostname in ({hosts})"
    done = impact(cluster_with(scheduler, IN_A, IN_B), "--drain", selector, "-o", "json")
    change, message = results(done)["one"]
    assert (change, done.exit_code) == ("interrupted", code)
    assert said in message
    assert ("two" in results(done)) == ("b0" in hosts)


def test_two_gangs_are_not_both_promised_the_same_room(impact):
    state = cluster_with("volcano", ("one", 3, ["a0", "a1", "b0"]), ("two", 3, ["b1", "c0", "c1"]))
    done = impact(state, "--drain", "example.com/rack=b", "-o", "json")
    assert f"not for all 2 such gangs: they need 48 {GPU}, and 32 would" in results(done)["two"][1]


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_nodes_that_differ_between_the_trees(scheduler, impact):
    state = cluster_with(scheduler, IN_A, ("waits", 5))
    done = impact(state, "-o", "json", before=NODES, after=NODES[1:5])
    assert {name: each[0] for name, each in results(done).items()} == {
        "one": "interrupted",
        "waits": "newlyStuck",
    }
    assert done.exit_code == 1


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_a_new_node_lets_a_waiting_gang_start(scheduler, impact):
    done = impact(cluster_with(scheduler, IN_A, ("waits", 5)), before=NODES, after=nodes((2, 2, 3)))
    assert "1 newly able to start, 1 unchanged" in done.stdout
    assert done.exit_code == 0


def test_a_change_that_stops_a_queue_fails_even_if_it_has_no_jobs(impact):
    platform = installation("kueue")
    held = put(platform[3], ("spec", "stopPolicy"), "Hold")
    done = impact([*NODES, *platform], "-o", "json", before=platform[3:4], after=[held])
    (result,) = json.loads(done.stdout)["results"]
    assert (done.exit_code, result["kind"], result["change"]) == (1, "LocalQueue", "stopped")
    assert "spec.stopPolicy of ClusterQueue gpus" in result["cause"]


@pytest.mark.parametrize(("after", "code"), [([], 0), ([8], 0), ([0], 1)])
def test_a_queue_may_be_deleted_or_shrunk_but_not_left_with_nothing(after, code, impact):
    platform = installation("volcano")
    queues = [queue("research", capability={GPU: each}) for each in after]
    assert impact([*NODES, *platform], before=platform[-1:], after=queues).exit_code == code


@pytest.mark.parametrize(
    ("state", "flags", "said"),
    [
        (NODES, ["--drain", "example.com/rack=a"], "--include status"),
        ([*NODES, *KNOWN], ["--drain", "example.com/rack=z"], "selects no node"),
        ([*NODES, *KNOWN], ["--drain", ""], "is none of"),
        ([*NODES, *KNOWN], [], "Give BEFORE and AFTER, or --drain"),
    ],
)
def test_a_drain_that_cannot_be_judged_is_no_pass(state, flags, said, impact):
    done = impact(state, *flags)
    assert done.exit_code == 2
    assert said in done.stderr


@pytest.mark.parametrize(
    ("text", "holds"),
    {
        "a=1": True,
        "a == 1, b": True,
        "a!=1": False,
        "c!=1,!c": True,
        "a in (2, 1),b notin (1)": True,
        "b=": True,
        "!a": False,
    }.items(),
)
def test_selectors_are_read_as_kubectl_reads_them(text, holds):
    assert matches(parse_selector(text), {"a": "1", "b": ""}) == holds


def test_a_queue_that_keeps_only_its_network_devices_has_stopped(impact):
    wired = [put(each, ("status", "allocatable", "example.com/rdma"), "4") for each in NODES]
    platform, emptied = installation("volcano"), queue("research", capability={GPU: 0})
    assert impact([*wired, *platform], before=platform[-1:], after=[emptied]).exit_code == 1


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_a_cordon_can_leave_a_waiting_gang_stuck(scheduler, impact):
    cordoned = [put(each, ("spec", "unschedulable"), True) for each in NODES[4:]]
    state = cluster_with(scheduler, IN_A, ("waits", 5))
    ((change, message),) = results(
        impact(state, "-o", "json", before=NODES[4:], after=cordoned)
    ).values()
    assert change == "newlyStuck"
    assert "cordoned (c0, c1)" in message


def test_no_room_is_promised_to_a_gang_that_cannot_be_read(impact):
    state = [each for each in cluster_with("kai", IN_A) if "Runtime" not in each["kind"]]
    done = impact(state, "--drain", "example.com/rack=a", "-o", "json")
    assert "whether it can start again is not known" in results(done)["one"][1]
