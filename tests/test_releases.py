"""The table of supported releases, and the rules that rest on a release."""

import re

import pytest

from sandbox.crds import small_crds
from tests.reference import newest_crds
from tests.releases import KAI_0_14, KAI_0_17, KUBERAY_1_5, KUBERAY_1_7, crd
from tests.schedulers.kai.builders import kai_group, leaf
from tests.schedulers.kueue import builders as kueue
from tests.support import ROOT, errors, policy, reviewed, runtime, train_job, two_racks, warnings
from tests.workloads.ray.builders import group, ray
from tests.workloads.test_job import FIXED, found
from tests.workloads.test_volcano_job import task, volcano_job
from webhook.cluster.crds import abridged
from webhook.cluster.releases import SUPPORTED, unsupported
from webhook.cluster.state import Lookups
from webhook.engine.environment import state_of
from webhook.live.selections import VERSIONED

TOO_OLD = "release-unsupported"
CLUSTER_QUEUES = "clusterqueues.kueue.x-k8s.io"


def test_the_docs_have_the_table_of_the_code():
    section = (ROOT / "docs/schedulers.md").read_text().split("## Supported releases")[1]
    rows = re.findall(r"^\| (.*?) \| (.*?) \|", section.split("\n## ")[0], re.M)[1:]
    assert rows == [(each.name, each.releases) for each in SUPPORTED]


@pytest.mark.parametrize("is_abridged", [False, True])
def test_the_newest_crds_show_a_supported_release(is_abridged):
    crds = [each for each in newest_crds() if each["metadata"]["name"] in VERSIONED]
    if is_abridged:
        crds = [abridged(each, VERSIONED[each["metadata"]["name"]]) for each in crds]
    cluster = Lookups(state_of(crds))
    assert len(crds) == len(VERSIONED)
    assert [each.name for each in SUPPORTED if unsupported(each.uses, cluster)] == []


@pytest.mark.parametrize(
    ("job", "rule", "before", "since"),
    [
        (kai_group(subGroups=[leaf("A")]), "subgroup-name-invalid", KAI_0_14, KAI_0_17),
        (ray(group(2, 2, 1)), "controller-refuses", KUBERAY_1_5, KUBERAY_1_7),
    ],
)
def test_a_rule_of_later_releases_denies_only_where_the_cluster_shows_one(job, rule, before, since):
    assert found(reviewed(job, before)) == ([], [])
    assert found(reviewed(job)) == ([], [rule])
    assert found(reviewed(job, since)) == ([rule], [])


def test_an_old_kuberay_is_named_once_and_its_limits_still_hold():
    old = crd("rayclusters.ray.io")
    assert found(reviewed(ray(name="a.b" * 20), old)) == ([], [TOO_OLD])
    urgent = ray(labels={"ray.io/priority-class-name": "urgent"})
    result = reviewed(urgent, old, policy(limits={"priorityClasses": ["low"]}))
    assert errors(result) == ["limit-priority-class"]


@pytest.mark.parametrize(
    ("served", "said"),
    [
        (["v1beta1"], ([], ["queue-too-small", TOO_OLD])),
        (["v1beta1", "v1beta2"], (["queue-too-small"], [])),
    ],
)
def test_an_old_kueue_may_lend_from_cohorts_that_cannot_be_read(served, said):
    cluster = (kueue.plain_runtime(), *kueue.without_topology(gpu=8, spec={"cohortName": "all"}))
    assert found(reviewed(kueue.queued(), *cluster, crd(CLUSTER_QUEUES, served=served))) == said


def test_a_tier_that_an_old_volcano_drops_denies_nothing():
    job = volcano_job(task(replicas=3), networkTopology={"mode": "hard", "highestTierAllowed": 1})
    assert errors(reviewed(job, *two_racks(), FIXED)) == ["gang-does-not-fit"]
    result = reviewed(job, *two_racks(), FIXED, crd("podgroups.scheduling.volcano.sh"))
    assert found(result) == ([], ["topology-not-applied", TOO_OLD])


def test_trainer_2_0_is_named():
    old = crd("trainjobs.trainer.kubeflow.org", "podSpecOverrides")
    assert warnings(reviewed(train_job(), runtime(), old)) == [TOO_OLD]


def test_the_sandboxs_small_crds_look_like_supported_releases():
    cluster = Lookups(state_of(small_crds()))
    assert [each.name for each in SUPPORTED if unsupported(each.uses, cluster)] == []
