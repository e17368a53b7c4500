"""Devices that no node lists: those of HAMi, and those of DRA in each of its versions."""

import pytest

from tests.capacity.builders import (
    DRIVER,
    MISFIT,
    claim_template,
    claiming,
    device_class,
    exactly,
    job,
    judged,
    machine,
    resource_slice,
)
from tests.support import GPU, errors, pod_group, policy, reviewed
from webhook.cluster.core import NODE
from webhook.cluster.dra import SLICE
from webhook.kube.nodes import HAMI_REGISTER
from webhook.kube.patch import put

MEMORY = "nvidia.com/gpumem"
LARGE = f'device.capacity["{DRIVER}"].memory.compareTo(quantity("40Gi")) >= 0'
SERVING = device_class(extendedResourceName=GPU)


def in_v1beta1(obj):
    return {**obj, "apiVersion": "resource.k8s.io/v1beta1"}


def test_claims_and_slices_of_v1beta1_count_for_fit_and_for_limits():
    devices = resource_slice("a")["spec"]["devices"]
    wrapped = [{"name": each.pop("name"), "basic": each} for each in devices]
    old_slice = SLICE.trim(put(resource_slice("a"), ("spec", "devices"), wrapped))
    template = claim_template({"name": "gpus", **exactly(2, LARGE)["exactly"]})
    cluster = [machine("a"), *map(in_v1beta1, (device_class(), old_slice, template))]
    assert errors(judged(claiming(2), *cluster)) == []
    assert errors(judged(claiming(3), *cluster)) == [MISFIT]
    capped = policy("cap", limits={"maxDevices": {DRIVER: 3}})
    assert errors(judged(claiming(2), *cluster, capped)) == ["limit-devices"]


def test_hamis_resources_are_on_the_nodes_that_it_has_registered():
    sharing, plain = job(limits={GPU: "1", MEMORY: "8000"}), machine("a")
    registered = NODE.trim(put(plain, ("metadata", "annotations"), {HAMI_REGISTER: "GPU-0"}))
    assert errors(judged(sharing, registered)) == []
    assert errors(judged(sharing, plain)) == [MISFIT]


@pytest.mark.parametrize(
    ("cluster", "totals"),
    [
        ([machine("a", room={GPU: "0"}), SERVING, resource_slice("a")], {"cpu": "2"}),
        ([machine("a"), machine("b", room={GPU: "0"}), SERVING, resource_slice("b")], {"cpu": "2"}),
        ([machine("a"), SERVING, resource_slice("a")], {"cpu": "2", GPU: "4"}),
    ],
)
def test_no_total_is_written_for_what_a_device_class_serves(cluster, totals):
    on_volcano = pod_group(per_pod={"cpu": "1", GPU: "2"})
    on_coscheduling = {**on_volcano, "apiVersion": "scheduling.x-k8s.io/v1alpha1"}
    assert reviewed(on_coscheduling, *cluster).object["spec"]["minResources"] == totals
    assert ("minResources" in reviewed(on_volcano, *cluster).object["spec"]) == (GPU in totals)
