"""A TrainJob runs its runtime's command, as far as it does not replace it."""

import json
from datetime import UTC, datetime

import pytest

from tests.launch.builders import findings, template
from tests.support import gangkeeper, policy, reviewed, runtime, stage, train_job, warnings, write
from webhook.cli.snapshots import snapshot_documents, write_snapshot
from webhook.engine.environment import state_of
from webhook.kube.patch import put, update
from webhook.workloads.trainer.kinds import CLUSTER_RUNTIME

NODES, PROCESSES = ["launch-nodes-differ"], ["launch-processes-above-gpus"]
FOUR = ["torchrun", "--nnodes=4", "a.py"]
BY_VARIABLE = "torchrun --nnodes=$N a.py --lr $LR"
PLAIN, MPI = {"numNodes": 1}, {"mpi": {"numProcPerNode": 8}}
SECRET = {"secretKeyRef": {"name": "a", "key": "b"}}


def running(command=None, args=None, env=None, ml=None, **container):
    fields = {"name": "node", "args": args, **container}
    pod = template(command, gpus=8, env=env, container=fields)["spec"]
    workers = [stage(role=None)] if ml is MPI else []
    trainer = stage("launcher" if workers else "node", pod={"containers": pod["containers"]})
    return runtime(trainer, *workers, ml=ml)


def job(env=None, **trainer):
    """It has two pods with eight GPUs each."""
    variables = template(env=env)["spec"]["containers"][0]["env"]
    return update(train_job(), ("spec", "trainer"), trainer | {"env": variables or None})


def rules(job, whole):
    """The webhook has the trimmed runtime, and `check` may have the whole one."""
    kept = CLUSTER_RUNTIME.trim(whole)
    assert CLUSTER_RUNTIME.trim(kept) == kept
    found = findings(job, kept)
    assert found == findings(job, whole)
    return sorted(each.rule for each in found)


@pytest.mark.parametrize(
    ("whole", "trainer", "found"),
    [
        (running(FOUR), {}, NODES),
        (running(FOUR), {"numNodes": 4}, []),
        (running(None, FOUR), {}, NODES),
        (running(["torchrun"], FOUR[1:]), {}, NODES),
        (running(["bash", "-ec"], ["cd /src && torchrun --nnodes=4 a.py"]), {}, NODES),
        (running("PET_NNODES=4 torchrun a.py"), {}, NODES),
        (running("torchrun --nnodes=1 a.py"), {}, NODES),
        (running("torchrun --standalone --nnodes=1 a.py"), {}, []),
        (running("torchrun --nnodes=1 --rdzv-id=$POD a.py"), {}, []),
        (running("[ -n $BIG ] && torchrun --nnodes=4 a.py"), {}, []),
        (running("torchrun --nnodes=$PET_NNODES a.py", env={"PET_NNODES": "4"}), {}, []),
        (running(BY_VARIABLE, env={"PET_NNODES": "4", "N": "$(PET_NNODES)"}), {}, []),
        (running("torchrun a.py", env={"PET_NNODES": "4"}, ml=PLAIN), {}, NODES),
        (running(FOUR, ml={"flux": {}}), {}, []),
        (running(["torchrun", "--nnodes", 4, "a.py"]), {"numProcPerNode": 16}, []),
    ],
)
def test_a_runtimes_command_is_held_to_the_jobs_pods(whole, trainer, found):
    assert rules(job(**trainer), whole) == found


@pytest.mark.parametrize(
    ("whole", "trainer", "found"),
    [
        (running(FOUR), {"command": ["torchrun", "a.py"]}, []),
        (running(FOUR), {"args": ["--nnodes=2"]}, NODES),
        (running(FOUR), {"image": "other:1"}, NODES),
        (running(FOUR[:2], ["a.py"]), {"args": ["b.py"]}, NODES),
        (running(FOUR[:2], ["a.py"]), {"args": ["--nnodes=2", "b.py"]}, []),
        (running(FOUR[:2], ["a.py"]), {"command": ["torchrun"]}, []),
        (running(["torchrun"], FOUR[1:]), {"args": ["b.py"]}, []),
        (running(["torchrun"], ["a.py"]), {"args": FOUR[1:]}, NODES),
        (running(["sh", "-c"], [" ".join(FOUR)]), {"args": ["torchrun b.py"]}, []),
        (running(["sh", "-c"], ["true"]), {"args": [" ".join(FOUR)]}, NODES),
        (running(" ".join(FOUR)), {"args": ["--nnodes=2"]}, NODES),
        (running(["python", "wrapper.py"]), {"args": FOUR}, []),
        (running(None, ["-tp", "8"]), {"command": ["vllm", "serve", "m", "-tp", "32"]}, []),
        (running(["vllm", "serve", "-tp", "32"]), {"args": ["-tp", "8"]}, []),
        (
            running(["vllm", "serve", "-tp", "32"]),
            {"args": ["m"]},
            ["launch-parallelism-above-gpus"],
        ),
    ],
)
def test_a_job_replaces_the_command_and_the_args_each_on_its_own(whole, trainer, found):
    assert rules(job(**trainer), whole) == found


@pytest.mark.parametrize(
    ("of_runtime", "of_job", "found"),
    [
        ({"N": "4"}, {}, NODES),
        ({"N": "4", "LR": "1"}, {"LR": "2"}, NODES),
        ({"N": "4"}, {"N": "2"}, []),
        ({"N": "4"}, {"N": SECRET}, []),
        ({"N": SECRET}, {}, []),
        ({"N": "2"}, {"N": "4"}, NODES),
        ({}, {"N": "4"}, NODES),
        ({"M": "4", "N": "$(M)"}, {}, NODES),
        ({"M": "4", "N": "$(M)"}, {"M": "2"}, []),
    ],
)
def test_a_job_replaces_variables_by_name(of_runtime, of_job, found):
    assert rules(job(of_job), running(BY_VARIABLE, env=of_runtime)) == found


@pytest.mark.parametrize(
    ("whole", "found"),
    [
        (running(), PROCESSES),
        (running("torchrun a.py"), PROCESSES),
        (running("torchrun --nproc-per-node=$PET_NPROC_PER_NODE a.py"), PROCESSES),
        (running("torchrun --nproc-per-node=8 a.py"), []),
        (running("source sizes.sh; torchrun a.py"), []),
        (running(["./run.sh"]), []),
        (running("torchrun a.py", env={"NVIDIA_VISIBLE_DEVICES": "all"}), []),
    ],
)
def test_a_runtimes_flag_overrules_the_jobs_number_of_processes(whole, found):
    assert rules(job(numProcPerNode=16), whole) == found


def test_an_override_can_make_the_container_privileged():
    pod = {"containers": [{"name": "node", "securityContext": {"privileged": True}}]}
    role = put({"name": "node"}, ("template", "spec", "template", "spec"), pod)
    path = ("trainingRuntimeSpec", "template", "spec", "replicatedJobs")
    patched = train_job(runtimePatches=[put({"manager": "a.io/b"}, path, [role])])
    whole = running("torchrun --nproc-per-node=16 a.py")
    assert (rules(job(), whole), rules(patched, whole)) == (PROCESSES, [])


@pytest.mark.parametrize(
    ("options", "is_found"),
    [
        ("", True),
        ("--hostfile /etc/mpi/hostfile", True),
        ("--hostfile /tmp/mine", False),
        ("--map-by node:OVERSUBSCRIBE", False),
    ],
)
def test_a_runtimes_ranks_are_held_to_the_hostfile(options, is_found):
    whole = running(f"mpirun {options} -np 17 ./a", ml=MPI)
    assert rules(job(), whole) == ["launch-ranks-above-slots"] * is_found


def test_a_host_that_is_not_kept_may_still_be_another_jobs():
    command = "torchrun --nnodes=4 --master-addr=$HOST a.py"
    assert rules(job(), running(command, env={"HOST": "other"}, ml=PLAIN)) == []
    assert rules(job(), running(command, ml=PLAIN)) == NODES


@pytest.mark.parametrize(("version", "found"), [((2, 2), NODES), ((2, 3), [])])
def test_a_stored_job_may_run_what_its_runtime_once_had(version, found):
    stored = reviewed(job(), running(), version=version).object
    result = reviewed(stored, running(FOUR), old=stored, version=version)
    assert [rule for rule in warnings(result) if rule in NODES] == found


def test_a_job_that_its_runtimes_command_excused_can_be_updated():
    whole = running("torchrun --nproc-per-node=1 a.py", volumeMounts=[])
    cluster = whole, policy(rules={"shared-memory-missing": "error"})
    stored = reviewed(job(), *cluster, short_pods=False)
    resumed = put(stored.object, ("spec", "suspend"), False)
    assert stored.allowed
    assert reviewed(resumed, *cluster, old=stored.object, short_pods=False).allowed


def test_no_digest_depends_on_the_command():
    plain = running(), running(FOUR), CLUSTER_RUNTIME.trim(running(BY_VARIABLE, env={"N": "4"}))
    runtimes = [put(each, ("spec", "template", "metadata", "labels"), {"a": "b"}) for each in plain]
    records = [reviewed(job(), each).object["metadata"]["annotations"] for each in runtimes]
    for key in ("gangkeeper.dev/runtime", "gangkeeper.dev/runtime-settings"):
        assert len({each[key] for each in records}) == 1


def test_a_snapshot_has_the_flags_and_nothing_else(tmp_path):
    script = (
        "login hunter2 $PIN; torchrun --rdzv-id=$(a b)hunter2$(a b) --master-addr=$HOST "
        "--master-port=777777 --log-dir=hunter2 --nproc-per-node=hunter2 --nnodes=$N hunter2.py"
    )
    env = {"hunter2": "hunter2", "PIN": "777777", "HOST": "hunter2:777777", "N": "4"}
    state = state_of([running(script, ["hunter2"], env)])
    with (file := tmp_path / "cluster.yaml").open("wb") as stream:
        write_snapshot(snapshot_documents(state, [CLUSTER_RUNTIME], datetime.now(UTC)), stream)
    output = gangkeeper("check", write(tmp_path / "job.yaml", job()), "--cluster", file).output
    assert "--nnodes asks for 4 nodes" in output
    assert not any(secret in file.read_text() + output for secret in ("hunter2", "777777"))


@pytest.mark.parametrize(
    "script", [f"torchrun --nnodes={'4:' * 2000} a.py", "a;" * 20_000], ids=["kept", "read"]
)
def test_what_is_kept_is_bounded(script):
    whole = running(f"{script}; torchrun --nnodes=4 a.py")
    assert len(json.dumps(CLUSTER_RUNTIME.trim(whole))) < 1000
    assert rules(job(), whole) == []


def test_initializers_are_no_nodes_of_the_launch():
    first = [stage(name, role=name, scheduler="default-scheduler") for name in ("dataset", "model")]
    waits = [{"name": each["name"], "status": "Complete"} for each in first]
    pod = template(FOUR, gpus=8, container={"name": "node"})["spec"]
    trainer = stage(pod={"containers": pod["containers"]}, dependsOn=waits)
    assert "launch-nodes-differ" in rules(job(), runtime(*first, trainer))


@pytest.mark.parametrize(
    "whole",
    [
        running(["bash", "-c", "torchrun --rdzv-endpoint='u:x$ecret@h' a.py"]),
        running(["torchrun", "--rdzv-id=$(T)", "a.py"], env={"T": "ab$(Secret)ef"}),
    ],
)
def test_text_that_only_looks_like_a_variable_is_not_kept(whole):
    assert "ecret" not in str(CLUSTER_RUNTIME.trim(whole))
    assert rules(job(), whole) == []
