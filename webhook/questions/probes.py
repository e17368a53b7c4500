"""Jobs to ask the engine about: one made from a pod's size, and any job at another size."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from webhook.engine.interfaces import Context
from webhook.kube.fields import Field, Json, Path
from webhook.kube.patch import get, put, update
from webhook.kube.resources import Resources, render
from webhook.model.wording import listed, quoted, suggestion
from webhook.schedulers.kai import kinds as kai
from webhook.schedulers.kueue import kinds as kueue
from webhook.schedulers.kueue.keys import GROUP_NAME
from webhook.schedulers.volcano import kinds as volcano
from webhook.schedulers.yunikorn import kinds as yunikorn
from webhook.structs import Struct
from webhook.workloads.trainer.kinds import RUNTIME, TRAIN_JOB
from webhook.workloads.trainer.runtime import NODE, STEP_LABEL, TRAINER_STEP

PROBE_NAME = "capacity-probe"
_COUNTS, _MOST_COUNTS = ("parallelism", "replicas", "size"), 32
# Beside the field that sets the size, these must agree with it.
_COMPANIONS = ("completions", "minReplicas", "maxReplicas", "minAvailable")
_CONSTRAINTS = ("networkTopology", "topologyConstraint", "schedulingConstraints")
_BESIDE_A_LEVEL = (GROUP_NAME, "volcano.sh/network-topology-mode")
_TOTALS: tuple[Path, ...] = (
    ("spec", "minAvailable"),
    ("spec", "runPolicy", "schedulingPolicy", "minAvailable"),
)


class NoSuchQueue(Exception):
    pass


class _Marks(Struct, frozen=True):
    """What sends a TrainJob to a scheduler, and into one of its queues."""

    queue_key: Path
    usual_queue: str
    scheduler_name: str = ""
    policy: Json | None = None


_MARKS = {  # A queue in front comes first, since it has the first say.
    kueue.NAME: _Marks(("labels", kueue.QUEUE_LABEL), "default"),
    volcano.NAME: _Marks(
        ("annotations", volcano.QUEUE_ANNOTATION), "default", volcano.NAME, {"volcano": {}}
    ),
    kai.NAME: _Marks(("labels", kai.QUEUE_LABEL), "default-queue", kai.SCHEDULER_NAME),
    yunikorn.NAME: _Marks(("labels", yunikorn.QUEUE), "root.default", yunikorn.NAME),
}


def _queues(context: Context) -> Iterator[tuple[str, str, str]]:
    """List each scheduler with a name that people use for a queue, and the one that jobs give."""
    for name in _MARKS:
        for tree in list(context.registry.scheduler(name).queues(context))[:1]:
            for queue in tree.queues.values():
                if "/" not in queue.name:
                    yield name, queue.name, queue.name
                    yield name, queue.name.removeprefix("root."), queue.name
            for queue in tree.queues.values():  # A ClusterQueue is reached through a LocalQueue.
                if "/" in queue.parent and "/" not in queue.name:
                    yield name, queue.parent.partition("/")[2], queue.name


def _scheduler_and_queue(queue: str, context: Context) -> tuple[str, str]:
    known = list(_queues(context))
    if queue:
        for scheduler, spoken, given in known:
            if spoken == queue:
                return scheduler, given
        local = context.cluster[kueue.LOCAL_QUEUE].objects
        homes = [
            ref.namespace
            for ref, each in local.items()
            if queue in (ref.name, get(each.obj, ("spec", "clusterQueue")))
        ]
        hint = suggestion(queue, {spoken for _, spoken, _ in known})
        hint = f"Pass -n with one of: {listed(homes)}." if homes else hint
        raise NoSuchQueue(
            f"there is no queue {quoted(queue)} for namespace {context.namespace}. {hint}"
        )
    for scheduler, _, given in known:
        if given == _MARKS[scheduler].usual_queue:
            return scheduler, given
    if known:
        raise NoSuchQueue(f"pass --queue with one of: {listed(given for *_, given in known)}")
    with_levels = (n for n in _MARKS if context.registry.scheduler(n).level_names(context.cluster))
    return next((name for name in with_levels if name != kueue.NAME), ""), ""


def bare_probe(namespace: str) -> Json:
    reference = {"name": PROBE_NAME, "kind": RUNTIME.name}
    return {
        "apiVersion": TRAIN_JOB.api_version,
        "kind": TRAIN_JOB.name,
        "metadata": {"name": PROBE_NAME, "namespace": namespace},
        "spec": {"runtimeRef": reference, "trainer": {"numNodes": 1}},
    }


def probe_of(pod: Resources, queue: str, context: Context) -> tuple[Json, Json]:
    """Return a runtime and a TrainJob with pods of this size, which every scheduler supports."""
    job = bare_probe(context.namespace)
    scheduler, queue = _scheduler_and_queue(queue or context.policy.default_queue, context)
    marks = _MARKS.get(scheduler, _Marks((), ""))
    sizes = {"requests": render(pod), "limits": render(pod)}
    spec: Json = {"containers": [{"name": NODE, "image": PROBE_NAME, "resources": sizes}]}
    spec |= {"schedulerName": marks.scheduler_name} if marks.scheduler_name else {}
    template: Json = {"spec": spec}
    if queue:
        job = put(job, ("metadata", *marks.queue_key), queue)
    if queue and scheduler == yunikorn.NAME:
        template = put(template, ("metadata", *marks.queue_key), queue)
    stage = {"metadata": {"labels": {STEP_LABEL: TRAINER_STEP}}, "spec": {"template": template}}
    runtime = {
        "mlPolicy": {"numNodes": 1},
        "template": {"spec": {"replicatedJobs": [{"name": NODE, "template": stage}]}},
    } | ({"podGroupPolicy": marks.policy} if marks.policy else {})
    return {**job, "kind": RUNTIME.name, "spec": runtime}, job


def size_fields(job: Json, at: Field) -> list[Path]:
    """Return the counts that may size a job. `at` is where findings about its size point."""
    if (
        at.path
        and not at.origin
        and not isinstance(at.value, dict | list)
        and at.path not in _TOTALS
    ):
        return [at.path]
    return list(islice(_counts(job.get("spec"), ("spec",)), _MOST_COUNTS))


def _counts(value: Any, path: Path) -> Iterator[Path]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _counts(item, (*path, index))
    elif isinstance(value, dict) and "containers" not in value:
        for key, item in value.items():
            is_count = key in _COUNTS and type(item) is int
            yield from [(*path, key)] if is_count else _counts(item, (*path, key))


def resized(obj: Json, at: Path, size: int, more_pods: int) -> Json:
    """Set the field that sizes a job, and the counts that go with it.

    `more_pods` is how many the job gains by that, for the counts of all its roles together.
    """
    result: Json = obj
    for path in _TOTALS:
        if type(was := get(obj, path)) is int and path[:-1] != at[:-1]:
            result = put(result, path, max(was + more_pods, 1))
    # A minimum may be annotated on the job, or on any template on the way to the field.
    for depth in range(len(at)):
        for key, stated in (
            Field(get(obj, (*at[:depth], "metadata")))["annotations"].strings().items()
        ):
            if key.endswith("-min-member") and stated.isdigit():
                path = (*at[:depth], "metadata", "annotations", key)
                result = put(result, path, str(max(int(stated) + more_pods, 1)))
    for parent in (at[:-1], ("spec", "elasticPolicy")):
        present = [key for key in _COMPANIONS if get(obj, (*parent, key)) is not None]
        result = update(result, parent, dict.fromkeys(present, size))
    if at == ("spec", "minMember"):  # A group's total follows from the size of its pods.
        result = update(result, ("spec",), {"minResources": None})
    return update(result, at[:-1], {str(at[-1]): size})


def without_constraint(job: Json, at: Path) -> Json:
    """Remove the scheduler's own constraint that has this field."""
    if "metadata" not in at:
        end = next((index for index, key in enumerate(at) if key in _CONSTRAINTS), len(at) - 1)
        return update(job, at[:end], {str(at[end]): None})
    at = at[: len(at) - at[::-1].index("metadata") + 2]
    # Each pod template has its own copy of the key.
    return {**job, str(at[0]): _without_keys(job.get(str(at[0])), (at[-1], *_BESIDE_A_LEVEL))}


def _without_keys(value: Any, keys: Path) -> Any:
    if isinstance(value, dict):
        return {k: _without_keys(v, keys) for k, v in value.items() if k not in keys}
    return [_without_keys(each, keys) for each in value] if isinstance(value, list) else value
