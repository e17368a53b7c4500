"""No label, annotation or autoscaler takes a gang on KAI past a policy's limits."""

import pytest

from tests.capacity.builders import claim_template, claims, device_class, exactly
from tests.schedulers.kai.builders import (
    clique,
    clique_set,
    kai_jobset,
    kai_queue,
    kai_runtime,
    kai_stage,
    scaling_group,
    with_pod_metadata,
)
from tests.support import GPU, errors, finding, node, policy, reviewed, train_job

ONE_GPU = policy(limits={"maxResources": {GPU: "1"}})
ONLY_LOW = policy(limits={"priorityClasses": ["low"]})
URGENT = {"priorityClassName": "urgent"}


def sharing(pods, **annotations):
    written = {key.replace("_", "-"): value for key, value in annotations.items()}
    return kai_jobset(with_pod_metadata(kai_stage(job={"parallelism": pods}), annotations=written))


@pytest.mark.parametrize("bound", ["minReplicas", "maxReplicas"])
def test_a_clique_counts_at_the_size_that_its_autoscaler_allows(bound):
    growing = clique_set(clique(autoScalingConfig={bound: 40}))
    found = finding(reviewed(growing, policy(limits={"maxPods": 4})), "limit-pods")
    assert "can grow to 40 pods" in found.message
    assert found.path[-1] == bound


def test_a_scaling_group_grows_by_whole_gangs_which_count_apart():
    growing = clique_set(groups=[scaling_group(scaleConfig={"maxReplicas": 40})])
    assert errors(reviewed(growing, policy(limits={"maxPods": 2}))) == []


@pytest.mark.parametrize(
    ("job", "is_over"),
    [
        (sharing(2, gpu_fraction="0.5"), False),
        (sharing(3, gpu_fraction="0.5"), True),
        (sharing(3, gpu_fraction="5e-1"), True),
        (sharing(1, gpu_fraction="0.5", gpu_fraction_num_devices="3"), True),
        (sharing(2, gpu_memory="1000"), True),  # With no node known, each may fill a GPU.
    ],
)
def test_shares_of_gpus_count_as_gpus(job, is_over):
    assert errors(reviewed(job, ONE_GPU)) == ["limit-resources"] * is_over


@pytest.mark.parametrize(("pods", "is_over"), [(2, False), (3, True)])
def test_gpu_memory_counts_as_a_part_of_the_smallest_gpu(pods, is_over):
    nodes = [node(size, {"nvidia.com/gpu.memory": size}) for size in ("40000", "80000")]
    result = reviewed(sharing(pods, gpu_memory="20000"), ONE_GPU, *nodes)
    assert errors(result) == ["limit-resources"] * is_over


def test_a_share_counts_without_the_pod_grouper_too():
    job = sharing(3, gpu_fraction="0.5")
    job["metadata"]["annotations"] = {"kai.scheduler/skip-podgrouper": "true"}
    assert errors(reviewed(job, ONE_GPU)) == ["limit-resources"]


def test_a_share_counts_in_a_runtime_and_in_a_clique():
    half = {"gpu-fraction": "0.5"}
    its_runtime = kai_runtime(with_pod_metadata(kai_stage(), annotations=half))
    assert errors(reviewed(train_job(3, {}), its_runtime, ONE_GPU)) == ["limit-resources"]
    shared = clique(replicas=3) | {"annotations": half}
    del shared["spec"]["podSpec"]["containers"][0]["resources"]
    assert errors(reviewed(clique_set(shared), ONE_GPU)) == ["limit-resources"]


def test_a_priority_label_counts_wherever_it_is():
    on_set = clique_set()
    on_set["metadata"]["labels"] |= URGENT
    low = with_pod_metadata(kai_stage("a"), labels={"priorityClassName": "low"})
    for job in (
        on_set,
        clique_set(clique() | {"labels": URGENT}),
        kai_jobset(kai_stage(), labels=URGENT),
        kai_jobset(low, with_pod_metadata(kai_stage("b"), labels=URGENT)),
    ):
        assert "urgent" in finding(reviewed(job, ONLY_LOW), "limit-priority-class").message


@pytest.mark.parametrize(
    ("resources", "pod", "charged"),
    [
        ({"nvidia.com/mig-3g.20gb": "2"}, {}, 12),
        ({"cpu": "1"}, {"resourceClaims": claims("gpus")}, 8),
    ],
)
def test_a_queue_is_charged_mig_slices_and_claimed_gpus(resources, pod, charged):
    cluster = kai_runtime(kai_stage(pod=pod)), device_class(), claim_template(exactly(4))
    for limit, denied in ((charged, []), (charged - 1, ["queue-too-small"])):
        small = kai_queue(gpu={"quota": 0, "limit": limit})
        assert errors(reviewed(train_job(2, {"limits": resources}), small, *cluster)) == denied
