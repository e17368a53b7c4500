"""The TrainJob that `capacity --pod` asks about, which is made from the size of one pod."""

from collections.abc import Iterator, Sequence

from webhook.contracts import Context, Probe
from webhook.kube.fields import Json
from webhook.kube.patch import get, put
from webhook.kube.resources import Resources, render
from webhook.model.wording import listed, quoted, suggestion
from webhook.schedulers.kueue import kinds as kueue
from webhook.workloads.trainer.kinds import RUNTIME, TRAIN_JOB
from webhook.workloads.trainer.runtime import NODE, STEP_LABEL, TRAINER_STEP

PROBE_NAME = "capacity-probe"


class NoSuchQueue(Exception):
    pass


def _probes(context: Context) -> dict[str, Probe]:
    """Return them by scheduler. A queue in front comes first, since it has the first say."""
    pairs = context.registry.pairs_by_kind[TRAIN_JOB]
    in_order = sorted(pairs, key=lambda pair: not pair.scheduler.admits_upstream)
    return {pair.scheduler.name: pair.probe for pair in in_order if pair.probe}


def _queues(context: Context) -> Iterator[tuple[str, str, str]]:
    """List each scheduler with a name that people use for a queue, and the one that jobs give."""
    for name in _probes(context):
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
        if given == _probes(context)[scheduler].usual_queue:
            return scheduler, given
    if known:
        raise NoSuchQueue(f"pass --queue with one of: {listed(given for *_, given in known)}")
    placing = (
        each
        for each in map(context.registry.scheduler, _probes(context))
        if not each.admits_upstream
    )
    return next((each.name for each in placing if each.level_names(context.cluster)), ""), ""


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
    scheduler, queue = _scheduler_and_queue(queue or context.policy.default_queue, context)
    return probe_into(scheduler, queue, pod, context)


def probe_into(
    scheduler: str, queue: str, pod: Resources, context: Context, tolerations: Sequence[Json] = ()
) -> tuple[Json, Json]:
    job = bare_probe(context.namespace)
    probe = _probes(context).get(scheduler, Probe((), ""))
    names = context.registry.scheduler(scheduler).scheduler_names if scheduler else frozenset()
    sizes = {"requests": render(pod), "limits": render(pod)}
    spec: Json = {"containers": [{"name": NODE, "image": PROBE_NAME, "resources": sizes}]}
    spec |= {"schedulerName": min(names)} if names else {}
    spec |= {"tolerations": list(tolerations)} if tolerations else {}
    template: Json = {"spec": spec}
    if queue:
        job = put(job, ("metadata", *probe.queue_key), queue)
    if queue and probe.is_on_pods:
        template = put(template, ("metadata", *probe.queue_key), queue)
    stage = {"metadata": {"labels": {STEP_LABEL: TRAINER_STEP}}, "spec": {"template": template}}
    runtime = {
        "mlPolicy": {"numNodes": 1},
        "template": {"spec": {"replicatedJobs": [{"name": NODE, "template": stage}]}},
    } | ({"podGroupPolicy": probe.gang_policy} if probe.gang_policy else {})
    return {**job, "kind": RUNTIME.name, "spec": runtime}, job
