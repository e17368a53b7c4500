"""Pods that cannot work together, and what each operator adds to them by itself."""

import pytest

from tests.launch.builders import findings, jobset, lws, mpi, pytorch, rules, template
from tests.support import GPU, make, node, paths, queue, runtime, train_job
from tests.workloads.ray import builders as ray
from webhook.kube.kinds import pick
from webhook.kube.patch import put
from webhook.workloads.jobset.integration import JOBSET

EFA = "vpc.amazonaws.com/efa"
CLAIMS = [{"metadata": {"name": "cache"}}]


def mounting(name, **pod):
    return template(container={"volumeMounts": [{"name": name, "mountPath": "/mnt"}]}, **pod)


@pytest.mark.parametrize(
    ("job", "is_denied"),
    [
        (jobset(mounting("cache")), True),
        (jobset(mounting("cache"), volumeClaimPolicies=[{"templates": CLAIMS}]), False),
        (lws(mounting("cache"), volumeClaimTemplates=CLAIMS), False),
        (pytorch(mounting("ssh-auth")), True),
        (mpi(mounting("ssh-auth")), False),
        (pytorch(mounting("vault-secrets")), False),
        (ray.ray(ray.group(pod=mounting("ray-logs"))), True),
        (jobset(template(volumes=[{"name": "shm"}, {"emptyDir": {}}])), True),
        (jobset(template(restartPolicy="Always")), True),
        (lws(template(restartPolicy="Never")), True),
        (pytorch(template(restartPolicy="ExitCode")), False),
        (ray.job(submitterPodTemplate=template()), True),
        (jobset(template(container={"image": None})), True),
        (jobset(template(fromALaterRelease=True, container={"alsoNew": {}})), False),
    ],
)
def test_a_template_is_judged_with_what_its_operator_adds(job, is_denied):
    found = {(each.rule, each.severity) for each in findings(job)}
    assert [*found] == [("pod-spec-invalid", "error")] * is_denied


@pytest.mark.parametrize(("name", "found"), [("shm", []), ("data", ["pod-spec-invalid"])])
def test_a_train_job_may_mount_its_runtimes_volumes(name, found):
    container = {"name": "node", "volumeMounts": [{"name": name, "mountPath": "/mnt"}]}
    job = {
        "name": "node",
        "template": {"spec": {"template": {"spec": {"containers": [container]}}}},
    }
    patch = {
        "manager": "a.io/b",
        "trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": [job]}}},
    }
    assert rules(train_job(runtimePatches=[patch]), runtime()) == found


def test_a_role_with_no_pods_only_warns():
    (only,) = findings(ray.ray(ray.group(0, pod=mounting("data"))))
    assert (only.severity, only.effect) == ("warning", "runs-otherwise")


@pytest.mark.parametrize(
    "fields",
    [
        {"gpus": 1},
        {"hostIPC": True},
        {"container": {"volumeMounts": [], "resources": {"limits": {"koordinator.sh/gpu": 100}}}},
        {"env": {"NCCL_SHM_DISABLE": "1"}},
        {"command": "torchrun --nproc-per-node=1 a.py"},
    ],
)
def test_some_pods_need_no_shared_memory(fields):
    bare = {"gpus": 8, "container": {"volumeMounts": []}}
    assert rules(pytorch(template(**bare))) == ["shared-memory-missing"]
    assert rules(pytorch(template(**bare | fields))) == []


@pytest.mark.parametrize(
    ("job", "is_found"),
    [
        (pytorch(template()), True),
        (jobset(template("torchrun --nnodes=4 a.py")), True),
        (jobset(template("python a.py")), False),
        (pytorch(template(hostNetwork=True, dnsPolicy="ClusterFirstWithHostNet")), False),
        (pytorch(template(metadata={"annotations": {"proxy.istio.io/config": "{}"}})), False),
    ],
)
def test_istios_proxy_matters_in_a_rendezvous(job, is_found):
    namespace = make("v1", "Namespace", "team-a", {"labels": {"istio.io/rev": "stable"}})
    assert rules(job, namespace) == ["proxy-in-rendezvous"] * is_found


@pytest.mark.parametrize(
    ("fields", "is_found"),
    [
        ({"gpus": 8, "nodeSelector": {"pool": "fast"}}, True),
        ({"gpus": 8}, False),
        ({"gpus": 4, "nodeSelector": {"pool": "fast"}}, False),
    ],
)
def test_the_fabric_matters_where_every_node_has_it_and_is_taken_whole(fields, is_found):
    nodes = [node("plain"), *(node(f"n{i}", {"pool": "fast"}, {EFA: "4"}) for i in range(4))]
    assert rules(pytorch(template(**fields)), *nodes) == ["fabric-not-requested"] * is_found


@pytest.mark.parametrize(
    ("shape", "pods", "chips", "is_found"),
    [
        ("4x4", 4, 4, False),
        ("4x4", 8, 4, False),
        ("4x4", 3, 4, True),
        ("2x2x2", 1, 4, True),
        ("2x4", 3, 1, False),
        ("2x2", 1, 8, True),
    ],
)
def test_the_pods_must_fill_their_tpu_slices(shape, pods, chips, is_found):
    pod = template(
        container={"resources": {"limits": {"google.com/tpu": chips}}},
        nodeSelector={"cloud.google.com/gke-tpu-topology": shape},
    )
    assert rules(jobset(pod, pods)) == ["tpu-slice-differs"] * is_found


def test_a_slice_that_gke_forms_needs_no_shape_in_the_selector():
    tpus = {"container": {"resources": {"limits": {"google.com/tpu": 4}}}}
    pod = template(**tpus, nodeSelector={"cloud.google.com/gke-tpu-accelerator": "tpu7x"})
    assert rules(jobset(pod)) == ["tpu-slice-differs"]
    pod["metadata"] = {"annotations": {"cloud.google.com/gke-tpu-slice-topology": "2x2x4"}}
    assert rules(jobset(pod)) == []


def test_a_leader_worker_sets_name_leaves_room_for_its_pods_labels():
    named = [{**lws(template()), "metadata": {"name": "a" * length}} for length in (50, 51)]
    assert [rules(each) for each in named] == [[], ["name-too-long"]]


@pytest.mark.parametrize(
    ("asked", "parameters", "is_found"),
    [
        ({"entrypointNumGpus": 8}, {}, False),
        ({"entrypointNumGpus": 9}, {}, True),
        ({"entrypointNumGpus": 9}, {"num-gpus": "16"}, False),
        ({"entrypointNumCpus": 5}, {}, True),
        ({"entrypointNumCpus": 5}, {"num-cpus": "8"}, False),
    ],
)
def test_an_entrypoint_must_fit_one_ray_pod(asked, parameters, is_found):
    group = ray.group(pod=ray.template({GPU: "8", "cpu": "4"}), rayStartParams=parameters)
    assert rules(ray.job(group, **asked)) == ["ray-actor-too-large"] * is_found


def volcano_job(*tasks, minimum=2):
    tasks = [
        {"name": f"t{index}", "replicas": pods, "template": template(gpus=gpus, **pod)}
        for index, (pods, gpus, pod) in enumerate(tasks)
    ]
    spec = {"minAvailable": minimum, "tasks": tasks}
    return make("batch.volcano.sh/v1alpha1", "Job", "train", spec=spec)


def test_volcano_counts_the_first_pods_by_priority_against_the_queue():
    urgent = make("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=10)
    cluster, large = (queue(capability={GPU: "2"}), urgent), (1, 2, {})
    assert rules(volcano_job(large, (2, 1, {})), *cluster) == ["queue-too-small"]
    assert rules(volcano_job((2, 1, {}), large), *cluster) == []
    first = (2, 1, {"priorityClassName": "urgent"})
    assert "queue-too-small" not in rules(volcano_job(large, first), *cluster)


def test_a_value_of_the_wrong_type_is_a_finding_and_never_a_crash():
    pod = template("torchrun --nnodes=2 a.py", 8, {"A": "1"}, hostNetwork=True)
    whole = jobset(pod)
    for path in (path for path in paths(whole) if len(path) > 6):
        for value in (None, "x", -1, [], [[]], {}):
            job = put(whole, path, value)
            assert all(each.message for each in findings(job))
            assert pick(job["spec"], JOBSET.snapshot_spec)
