"""Builders for the objects that tests need, and short ways to review them."""

import json
from datetime import date
from pathlib import Path

from click.testing import CliRunner

from webhook import Request, Settings
from webhook.cli.main import main
from webhook.engine.admission import review
from webhook.engine.environment import environment_of
from webhook.structs import replace

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
TODAY = date(2027, 1, 15)
GPU = "nvidia.com/gpu"
TRAINER_USER = "system:serviceaccount:kubeflow-system:kubeflow-trainer-controller-manager"
QUEUE_KEY = "scheduling.volcano.sh/queue-name"
REQUIRED, PREFERRED = "gangkeeper.dev/topology-required", "gangkeeper.dev/topology-preferred"
# Tests of other things keep their pods short, and pass over these two warnings.
OF_SHORT_PODS = ("shared-memory-missing", "cluster-dns-missing")


def make(api_version, kind, name, metadata=None, **fields):
    given = {key: value for key, value in (metadata or {}).items() if value is not None}
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **given}, **fields}


def none_of(api_version, kind):
    return {"apiVersion": api_version, "kind": f"{kind}List", "items": []}


def stage(
    name="node", role="trainer", resources=None, job=None, pod=None, scheduler="volcano", **fields
):
    """One of a runtime's replicatedJobs. `job` and `pod` go into those specs."""
    container = {
        "name": "node",
        "image": "train:1",
        **({"resources": resources} if resources else {}),
        "volumeMounts": [{"name": "shm", "mountPath": "/dev/shm"}],
    }
    spec = {
        "containers": [container],
        **({"schedulerName": scheduler} if scheduler else {}),
        **(pod or {}),
    }
    spec["volumes"] = [*spec.get("volumes", ()), {"name": "shm", "emptyDir": {"medium": "Memory"}}]
    labels = {"trainer.kubeflow.org/trainjob-ancestor-step": role} if role else {}
    job = {"completions": job["parallelism"], **job} if "parallelism" in (job or {}) else job
    template = {"metadata": {"labels": labels}, "spec": {**(job or {}), "template": {"spec": spec}}}
    return {"name": name, "template": template, **fields}


def runtime(*stages, ml=None, gang=None, annotations=None, name="gang", **jobset):
    """By default for torch, on Volcano. An empty `ml` or `gang` leaves that policy out."""
    policies = {
        "mlPolicy": {"numNodes": 1, "torch": {}} if ml is None else ml,
        "podGroupPolicy": {"volcano": {}} if gang is None else gang,
    }
    template = {"spec": {"replicatedJobs": list(stages) or [stage()], **jobset}}
    if annotations:
        template["metadata"] = {"annotations": annotations}
    spec = {key: value for key, value in policies.items() if value} | {"template": template}
    return make("trainer.kubeflow.org/v1alpha1", "ClusterTrainingRuntime", name, spec=spec)


def train_job(nodes=2, resources=None, annotations=None, labels=None, name="train", **spec):
    trainer = {
        "numNodes": nodes,
        "resourcesPerNode": {"limits": {GPU: "8"}} if resources is None else resources,
    }
    trainer = {key: value for key, value in trainer.items() if value not in (None, {})}
    metadata = {"namespace": "team-a", "annotations": annotations, "labels": labels}
    spec = {"runtimeRef": {"name": "gang"}, "trainer": trainer, **spec}
    return make("trainer.kubeflow.org/v1alpha1", "TrainJob", name, metadata, spec=spec)


def pod_group(members=2, per_pod=None, annotations=None, owner=None, name="train", **spec):
    stated = {"gangkeeper.dev/pod-resources": json.dumps(per_pod)} if per_pod else {}
    metadata = {"namespace": "team-a", "annotations": stated | (annotations or {}) or None}
    spec = {"minMember": members, **spec}
    group = make("scheduling.volcano.sh/v1beta1", "PodGroup", name, metadata, spec=spec)
    return owned_by(group, owner) if owner else group


def owned_by(obj, owner):
    identity = {"name": owner["metadata"]["name"], "uid": owner["metadata"].get("uid", "1")}
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], **identity}
    references = {"ownerReferences": [{**reference, "controller": True}]}
    return {**obj, "metadata": obj["metadata"] | references}


def queue(name="default", state=None, **spec):
    status = {"status": {"state": state}} if state else {}
    return make("scheduling.volcano.sh/v1beta1", "Queue", name, spec=spec, **status)


def policy(name="policy", **spec):
    return make("gangkeeper.dev/v1alpha1", "GangPolicy", name, spec=spec)


def node(name, labels=None, room=None, **spec):
    allocatable = {"cpu": "96", "memory": "1Ti", "pods": "110", GPU: "8", **(room or {})}
    return make(
        "v1", "Node", name, {"labels": labels}, spec=spec, status={"allocatable": allocatable}
    )


def hyper_node(name, tier, tier_name=None, *, children=(), selectors=()):
    members = [
        {"type": "HyperNode", "selector": {"exactMatch": {"name": each}}} for each in children
    ]
    members += [{"type": "Node", "selector": selector} for selector in selectors]
    spec = {"tier": tier, "members": members, **({"tierName": tier_name} if tier_name else {})}
    return make("topology.volcano.sh/v1alpha1", "HyperNode", name, spec=spec)


def rack_nodes(racks="ab", size=2):
    """In one block, with 8 GPUs each."""
    labels = {"example.com/block": "one"}
    return [node(f"{r}{i}", {**labels, "example.com/rack": r}) for r in racks for i in range(size)]


def rack_hyper_nodes(racks="ab"):
    tier_1 = [
        hyper_node(
            f"rack-{r}",
            1,
            "rack",
            selectors=[{"labelMatch": {"matchLabels": {"example.com/rack": r}}}],
        )
        for r in racks
    ]
    return [*tier_1, hyper_node("block-one", 2, "block", children=[f"rack-{r}" for r in racks])]


def two_racks():
    return [*rack_nodes(), *rack_hyper_nodes()]


def reviewed(obj, *cluster, old=None, user="", version=None, today=TODAY, short_pods=True):
    environment = environment_of(cluster, namespace="team-a", settings=Settings(version))
    result = review(Request(obj, old, "team-a", user), environment, today)
    kept = (each for each in result.findings if each.rule not in OF_SHORT_PODS)
    return replace(result, findings=tuple(kept)) if short_pods else result


def rules_of(result, severity):
    return [finding.rule for finding in result.findings if finding.severity == severity]


def errors(result):
    return rules_of(result, "error")


def warnings(result):
    return rules_of(result, "warning")


def finding(result, rule):
    (found,) = (each for each in result.findings if each.rule == rule)
    return found


def record(result, key):
    """One of a TrainJob's record annotations, decoded."""
    text = result.object["metadata"].get("annotations", {}).get(f"gangkeeper.dev/{key}")
    return json.loads(text) if text and key != "runtime" else text


def write(path, *objects):
    path.write_text("---\n".join(json.dumps(obj) + "\n" for obj in objects))
    return path


def gangkeeper(*arguments, stdin=None, env=None):
    """Run the command in this process. The result has exit_code, stdout and stderr."""
    words = [str(each) for each in arguments]
    return CliRunner().invoke(main, words, input=stdin, env=env, catch_exceptions=False)


def paths(node, path=()):
    yield path
    children = (
        node.items()
        if isinstance(node, dict)
        else enumerate(node)
        if isinstance(node, list)
        else ()
    )
    for key, child in children:
        yield from paths(child, (*path, key))
