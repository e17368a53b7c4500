"""A launcher's sizes against the gang. Whatever is not certain gives no finding."""

import json

import pytest

from tests.launch.builders import findings, jobset, lws, mpi, pytorch, rules, template
from tests.support import GPU, make, policy, reviewed, runtime, stage, train_job
from webhook.kube.patch import put, update
from webhook.workloads.trainer.kinds import CLUSTER_RUNTIME, TRAIN_JOB

NODES, PROCESSES = ["launch-nodes-differ"], ["launch-processes-above-gpus"]
ENV = {"FIVE": "5", "COPY": "$(FIVE)", "HIDDEN": {"secretKeyRef": {"name": "a", "key": "b"}}}


@pytest.mark.parametrize(
    "command",
    [
        ["torchrun", "--nnodes", "5", "train.py"],
        ["/usr/bin/torchrun", "--nnodes=$(COPY)", "train.py"],
        ["python3", "-m", "torch.distributed.run", "--nnodes=5:8", "-m", "train"],
        ["sh", "-ex", "-c", "cd /src && exec torchrun --nnodes=${FIVE} train.py 2>&1 | tee log"],
        "# It's five.\ntorchrun \\\n  --node_rank $(hostname | cut -c1) \\\n  --nnodes 5 train.py",
        'OPTIONS="--nnodes $FIVE --max-restarts 0"\ntorchrun $OPTIONS train.py',
        "if [ -f a ]; then rm a; fi\nPET_NNODES=5 torchrun train.py",
        "export N=5; bash -c 'torchrun --nnodes=$N train.py'",
        "torchrun --nnodes=3 --master-addr=train-w-0-0 train.py",
        "torchrun --nnodes=3 --rdzv-endpoint=etcd:2379 train.py",
        "N=${FIVE:-1}; cd /src || exit 1; torchrun --nnodes=$N train.py",
        'OPTIONS="\n  --max-restarts 0\n  --nnodes 5\n"\ntorchrun $OPTIONS train.py',
        "cat <<'END' > a.py\nif a: print('it\\'s')\nFIVE=4\nEND\ntorchrun --nnodes=$FIVE a.py",
        "read -r A <<< $B; torchrun --nnodes=5 train.py",
        "# torchrun --nnodes=4 \\\ntorchrun --nnodes=5 train.py",
    ],
)
def test_nodes_that_differ_from_the_pods_are_found(command):
    assert rules(jobset(template(command, env=ENV))) == NODES


@pytest.mark.parametrize(
    "command",
    [
        ["bash", "run.sh", "torchrun", "--nnodes=5", "train.py"],
        "torchrun --nnodes=4 train.py --nnodes=5",
        "torchrun --nnodes=2:8 train.py",
        "torchrun --nnodes=$HIDDEN train.py",
        "torchrun --nnodes=1$UNSET train.py",
        "torchrun --nnodes=$((FIVE - 1)) train.py",
        "torchrun --nnodes=5 $MORE train.py",
        "torchrun --from-a-later-release train.py --nnodes=5 x",
        "echo torchrun --nnodes=5 train.py",
        "# torchrun --nnodes=5 train.py",
        "cat <<END\ntorchrun --nnodes=5 train.py\nEND",
        "if [ -n $BIG ]; then\n torchrun --nnodes=5 train.py\nfi",
        "big() {\n torchrun --nnodes=5 train.py\n}",
        "[ -n $BIG ] && torchrun --nnodes=5 train.py",
        "[ -n $SMALL ] && FIVE=4; torchrun --nnodes=$FIVE train.py",
        "case $A in a) FIVE=4;; esac; torchrun --nnodes=$FIVE train.py",
        "for FIVE in 4; do :; done; torchrun --nnodes=$FIVE train.py",
        "source sizes.sh; torchrun --nnodes=$FIVE train.py",
        "bash -c 'FIVE=4; torchrun --nnodes=$FIVE train.py'",
        "PET_NNODES=5; torchrun train.py",
        "torchrun --standalone --nnodes=1 train.py",
        "torchrun --nnodes=2 --master-addr=train-w-0-$LEADER train.py",
        "torchrun --nnodes=5 'train.py",
        "torchrun --nnodes=${UNSET:-5} train.py",
        "export $(cat .env | xargs); torchrun --nnodes=$FIVE train.py",
        "pip install git+https://a.example/b#egg=b; FIVE=4\ntorchrun --nnodes=$FIVE train.py",
        "((FIVE--)); torchrun --nnodes=$FIVE train.py",
        "(( BIG )) && torchrun --nnodes=5 train.py",
        "grep -q H100 gpus && torchrun --nnodes=5 train.py",
        "if [ $I = 3 ]; then exec ./serve; fi; torchrun --nnodes=3 --master-addr=train-w-0-0 a.py",
        "[ $I = 3 ] && exit 0; torchrun --nnodes=3 --master-addr=train-w-0-0 a.py",
        "cat <<\\END\ntorchrun --nnodes=5 train.py\nEND",
    ],
)
def test_what_is_not_certain_gives_no_finding(command):
    assert rules(jobset(template(command, env=ENV))) == []


def test_each_job_of_a_jobset_may_hold_its_own_rendezvous():
    command = "torchrun --nnodes=4 --master-addr=train-first train.py"
    assert rules(jobset(template(command), replicas=2)) == []


@pytest.mark.parametrize(
    ("command", "pods"),
    [
        ("torchrun --nnodes=4 --node_rank=0 --master_addr=train a.py", 1),
        ("torchrun --nnodes=4 --node_rank=$((I + 1)) --master_addr=master a.py", 3),
        ("python -m sglang.launch_server --tp 2 --nnodes 2 --node-rank 1", 1),
        ("RAY_ADDRESS=head:6379 vllm serve m -tp 2", 1),
    ],
)
def test_a_launch_may_span_several_objects(command, pods):
    assert rules(jobset(template(command), pods)) == []


def test_workers_with_no_master_may_work_alone():
    job = pytorch(template("torchrun --nnodes=1 a.py"))
    assert rules(job) == NODES
    del job["spec"]["pytorchReplicaSpecs"]["Master"]
    assert rules(job) == []


def test_a_privileged_container_may_see_all_of_its_nodes_gpus():
    command, container = (
        "torchrun --nproc-per-node=8 a.py",
        {"securityContext": {"privileged": True}},
    )
    assert rules(jobset(template(command))) == PROCESSES
    assert rules(jobset(template(command, container=container))) == []


def test_only_the_launcher_has_the_hostfile():
    path = ("spec", "mpiReplicaSpecs", "Worker", "template")
    job = put(mpi(template("mpirun -np 2 ./a")), path, template("mpirun -np 8 ./selftest; sshd"))
    assert rules(job) == []


def test_training_operators_world_size_counts_processes():
    pod = template("torchrun --nnodes=$WORLD_SIZE train.py", gpus=8, env={"WORLD_SIZE": "4"})
    assert rules(pytorch(pod)) == []
    assert rules(pytorch(pod, nprocPerNode="8")) == NODES


@pytest.mark.parametrize(
    ("command", "found"),
    [
        (None, PROCESSES),
        ("torchrun train.py", PROCESSES),
        ("torchrun --nproc_per_node=2 train.py", []),
        ("torchrun --nproc-per-node gpu train.py", []),
        ("./run.sh", []),
    ],
)
def test_the_flag_overrules_the_operators_number_of_processes(command, found):
    assert rules(pytorch(template(command, gpus=2), nprocPerNode="4")) == found


@pytest.mark.parametrize(
    ("command", "spec", "is_found"),
    [
        ("mpirun --mca btl ^openib -x A -np 3 ./a", {}, True),
        ("mpirun -np 3 ./a", {"runLauncherAsWorker": True}, False),
        ("mpirun -np 3 ./a", {"mpiImplementation": "Intel"}, False),
        ("mpirun --oversubscribe -np 3 ./a", {}, False),
        ("mpirun --map-by node:OVERSUBSCRIBE -np 3 ./a", {}, False),
        ("mpirun -H a:8 -np 3 ./a", {}, False),
        ("mpirun --hostfile /tmp/mine -np 3 ./a", {}, False),
    ],
)
def test_ranks_are_held_to_the_operators_hostfile(command, spec, is_found):
    assert rules(mpi(template(command), **spec)) == ["launch-ranks-above-slots"] * is_found


@pytest.mark.parametrize(
    ("command", "found"),
    [
        ("python3 -m sglang.launch_server --model-path $M --tp 16", "parallelism-above-gpus"),
        ("python3 -m sglang.launch_server --tp 8 --nnodes 3", "nodes-differ"),
        ("vllm serve $M -tp 8 -pp $(LWS_GROUP_SIZE)", "parallelism-above-gpus"),
        ("vllm serve $M -tp 4 -pp $(LWS_GROUP_SIZE)", None),
        ("vllm serve m --tensor-parallel-size=16 $MORE", None),
    ],
)
def test_a_servers_sizes_are_held_to_its_group(command, found):
    assert rules(lws(template(command, gpus=4))) == ([f"launch-{found}"] if found else [])


def test_a_policy_can_raise_a_warning_and_nothing_holds_more_than_the_flag():
    pod = template("login hunter2; torchrun --rdzv-id=hunter2 --nnodes=5 a.py hunter2")
    result = reviewed(pytorch(pod), policy(rules={NODES[0]: "error"}))
    assert not result.allowed
    assert "--nnodes asks for 5 nodes" in result.findings[0].message
    assert "hunter2" not in repr(result.findings) + json.dumps(result.patch)


def test_check_knows_no_more_of_a_runtime_than_the_webhook_keeps():
    node = {"name": "node", "image": "a:1", "command": ["torchrun", "--nnodes=9", "hunter2.py"]}
    whole = runtime(stage(pod={"containers": [node], "hostNetwork": True}))
    kept = CLUSTER_RUNTIME.trim(whole)
    job = put(train_job(), ("spec", "trainer", "numProcPerNode"), 16)
    assert "hunter2" not in json.dumps(kept)
    assert findings(job, kept) == findings(job, whole)
    assert rules(job, kept) == ["cluster-dns-missing", *NODES, *PROCESSES, "shared-memory-missing"]


def test_a_train_job_from_a_snapshot_is_not_taken_to_have_no_command():
    trainer = {"numProcPerNode": 16, "command": ["torchrun", "--nproc-per-node=8", "a.py"]}
    job = update(train_job(), ("spec", "trainer"), trainer)
    assert rules(job, runtime()) == rules(TRAIN_JOB.trim(job), runtime()) == []


def test_a_runtime_from_an_older_snapshot_is_not_taken_to_have_no_mounts():
    assert rules(train_job(), runtime(stage(pod={"containers": [{"name": "node"}]}))) == []


@pytest.mark.parametrize(("ranks", "found"), [(16, []), (17, ["launch-ranks-above-slots"])])
@pytest.mark.parametrize("gpu", [GPU, "nvidia.com/gpu.shared"])
def test_trainer_gives_each_gpu_a_slot(gpu, ranks, found):
    stages = stage("launcher"), stage(role=None, resources={"limits": {gpu: "8"}})
    command = ["mpirun", "-n", str(ranks), "./a"]
    job = put(train_job(resources={}), ("spec", "trainer", "command"), command)
    assert rules(job, runtime(*stages, ml={"mpi": {"numProcPerNode": 1}})) == found


def test_a_wrapped_job_keeps_its_operators_wiring():
    mounts = [{"name": "mpi-job-config", "mountPath": "/etc/mpi"}]
    job = mpi(template("mpirun -np 3 ./a", container={"volumeMounts": mounts}))
    sets = [
        {"path": f"template.spec.mpiReplicaSpecs.{name}.template", "replicas": pods}
        for name, pods in (("Launcher", 1), ("Worker", 2))
    ]
    spec = {"components": [{"template": job, "podSets": sets}]}
    wrapper = make("workload.codeflare.dev/v1beta2", "AppWrapper", "train", spec=spec)
    assert rules(wrapper) == ["launch-ranks-above-slots"]


def test_what_is_read_is_bounded():
    doubling = "A=xx;" + "A=$A$A;" * 200 + "torchrun --nnodes=5 a.py"
    assert rules(jobset(template(doubling))) == []
    result = reviewed(jobset(template(env={f"A{i}": "" for i in range(9000)})))
    assert result.allowed
    assert "pod-spec-invalid" in [each.rule for each in result.skipped]
