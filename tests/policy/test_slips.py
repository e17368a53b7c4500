"""Warnings about a valid policy that will not do what its author meant."""

import pytest

from tests.support import (
    GPU,
    errors,
    finding,
    make,
    none_of,
    policy,
    queue,
    rack_nodes,
    reviewed,
    warnings,
)

LEVELS = [
    {"name": "block", "nodeLabel": "example.com/block"},
    {"name": "rack", "nodeLabel": "example.com/rack"},
]
CLUSTER = [
    *rack_nodes(),
    queue("research"),
    make("kueue.x-k8s.io/v1beta2", "LocalQueue", "batch", spec={"clusterQueue": "all"}),
    make("v1", "Namespace", "team-a", {"labels": {"tier": "gold"}}),
    make("scheduling.k8s.io/v1", "PriorityClass", "normal", value=1),
    make("kai.scheduler/v1alpha1", "Topology", "fabric", spec={"levels": LEVELS[:1]}),
    none_of("resource.k8s.io/v1", "DeviceClass"),
]
CONTRADICTIONS = {
    "defaults.queue": {"defaults": {"queue": "a"}, "limits": {"queues": ["b"]}},
    "topology.required": {
        "topology": {"levels": LEVELS, "required": "block"},
        "limits": {"widestLevel": "rack"},
    },
    "topology.preferred": {
        "topology": {"levels": LEVELS, "required": "rack", "preferred": "block"}
    },
    "defaults.highestTierAllowed": {
        "defaults": {"highestTierAllowed": 3},
        "limits": {"widestLevel": 2},
    },
    "defaults": {"mutate": False, "defaults": {"queue": "a"}},
    "fixedCapacity": {"fixedCapacity": True, "rules": {"gang-does-not-fit": "ignore"}},
    "exceptions[0].namespaces[0]": {
        "match": {"namespaces": ["team-*"]},
        "exceptions": [{"namespaces": ["ops"], "reason": "on call"}],
    },
}
SLIPS = {
    '"research"': {"limits": {"queues": ["reserach"]}},
    '"team-a"': {"match": {"namespaces": ["taem-a"]}},
    "label the namespaces": {"match": {"namespaceSelector": {"matchLabels": {"tier": "glod"}}}},
    '"fabric"': {"topology": {"name": "fabrik"}},
    '"example.com/rack"': {
        "topology": {"levels": [{"name": "r", "nodeLabel": "example.com/rakc"}]}
    },
    f'"{GPU}"': {"limits": {"maxResources": {"nvidia.com/gpus": 8}}},
    '"normal"': {"limits": {"priorityClasses": ["nromal"]}},
    "create the object": {"limits": {"maxDevices": {"gpu.nvidia.com": 8}}},
}


@pytest.mark.parametrize("field", CONTRADICTIONS)
def test_keys_that_work_against_each_other(field):
    result = reviewed(policy(**CONTRADICTIONS[field]))
    assert errors(result) == []
    assert finding(result, "policy-contradicts-itself").field == f"spec.{field}"


@pytest.mark.parametrize("hint", SLIPS)
def test_a_name_that_the_cluster_lacks(hint):
    written = policy(**SLIPS[hint])
    assert hint in finding(reviewed(written, *CLUSTER), "policy-reference-missing").hint
    assert reviewed(written).findings == (), "an unknown cluster lacks nothing"


def test_a_policy_that_fits_its_cluster_gets_no_warning():
    pool = {"name": "tpu", "labels": {"pool": "tpu"}, "allocatable": {"google.com/tpu": 4}}
    written = policy(
        match={"namespaces": ["team-*"], "namespaceSelector": {"matchLabels": {"tier": "gold"}}},
        defaults={"queue": "research"},
        topology={"name": "fabric", "levels": LEVELS, "required": "auto", "preferred": "rack"},
        nodePools=[pool],
        limits={
            "queues": ["research", "batch"],
            "widestLevel": "block",
            "priorityClasses": ["normal"],
            "maxResources": {GPU: 8, "google.com/tpu": 8},
        },
        exceptions=[{"namespaces": ["team-a"], "reason": "a trial"}],
    )
    result = reviewed(written, *CLUSTER)
    assert (errors(result), warnings(result)) == ([], [])


def test_a_limit_that_rests_on_a_configuration_which_cannot_be_found():
    limited, cluster = (
        policy(limits={"queues": ["research"]}),
        (queue("research"), none_of("v1", "ConfigMap")),
    )
    said = finding(reviewed(limited, *cluster), "policy-reference-missing").message
    assert "volcano-system/volcano-scheduler-configmap" in said
    elsewhere = make("v1", "ConfigMap", "volcano-scheduler-configmap", {"namespace": "ops"})
    where = policy("where", volcano={"namespace": "ops"})
    assert warnings(reviewed(limited, *cluster, elsewhere, where)) == []
    assert warnings(reviewed(policy(limits={"maxPods": 4}), *cluster)) == []


def test_the_pools_of_another_policy_count():
    pool = {"name": "tpu", "labels": {"pool": "tpu"}, "allocatable": {"google.com/tpu": 4}}
    limited = policy(limits={"maxResources": {"google.com/tpu": 8}})
    assert warnings(reviewed(limited, *CLUSTER)) == ["policy-reference-missing"]
    assert warnings(reviewed(limited, *CLUSTER, policy("pools", nodePools=[pool]))) == []
