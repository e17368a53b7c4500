"""Slips in a valid policy: keys that work against each other, and names that the cluster lacks."""

from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase

from webhook.cluster.config_maps import CONFIG_MAP
from webhook.cluster.core import NAMESPACE, NODE, PRIORITY_CLASS, namespace_labels, nodes_in
from webhook.cluster.dra import DEVICE_CLASS, classes_in
from webhook.cluster.karpenter import NODE_POOL
from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind
from webhook.kube.selectors import matches
from webhook.model.finding import Problem, Rule
from webhook.model.wording import listed, near_miss, quoted, suggestion
from webhook.policy.durations import seconds_in
from webhook.policy.loading import load_policies
from webhook.policy.model import Policy, level_word
from webhook.policy.schema import GANG_POLICY
from webhook.policy.validation import NONE
from webhook.rules.policy_queues import matching, missing_queues, queue_names
from webhook.structs import Part

_TOPOLOGY_KINDS = ("Topology", "ClusterTopologyBinding")


class SoundPolicy(Part, frozen=True):
    spec: Field
    policy: Policy


POLICY_CONTRADICTS_ITSELF = Rule(
    "policy-contradicts-itself",
    "warning",
    "runs-otherwise",
    summary="One key of a GangPolicy works against another.",
    remedy="Change one of the two.",
)


@check(POLICY_CONTRADICTS_ITSELF, SoundPolicy)
def policy_contradicts_itself(sound: SoundPolicy, _: Context) -> Iterator[Problem]:
    spec, policy = sound.spec, sound.policy
    queue, allowed = spec["defaults", "queue"], policy.limits.queues
    if queue and allowed is not None and queue.value not in allowed:
        yield Problem(
            queue,
            f"the default queue {quoted(queue.value)} is not among limits.queues, so every job "
            "that names none is refused",
            f"Add it there, or use one of: {listed(allowed)}.",
        )
    run_time, longest = spec["defaults", "maxRunTime"], policy.limits.max_run_time
    if longest and (seconds_in(run_time.text()) or 0) > (seconds_in(longest) or 0):
        message = f"the default run time is above limits.maxRunTime, which is {longest}"
        yield Problem(run_time, message, "Make it no longer than the limit.")
    yield from _wider_levels(spec, policy)
    if policy.settings.get("mutate") is False:
        written = (spec["defaults"], spec["topology", "required"], spec["topology", "preferred"])
        for at in (at for at in written if at and at.value != NONE):
            yield Problem(at, f"{at.path[-1]} has no effect, since mutate is false")
    if (
        policy.settings.get("fixedCapacity")
        and spec["rules", "gang-does-not-fit"].value == "ignore"
    ):
        yield Problem(spec["fixedCapacity"], "fixedCapacity raises a rule that `rules` ignores")
    if longest and policy.settings.get("mutate") is False:
        message = "mutate is false, so every job that states no run time breaks this limit"
        yield Problem(spec["limits", "maxRunTime"], message)
    named = (at for waiver in spec["exceptions"].each() for at in waiver["namespaces"].each())
    for at in named if policy.namespaces else ():
        is_pattern = not set(at.text()).isdisjoint("*?[")
        if not is_pattern and not any(fnmatchcase(at.text(), each) for each in policy.namespaces):
            message = f"the exception is for {quoted(at.value)}, which match.namespaces leaves out"
            yield Problem(at, message)


def _wider_levels(spec: Field, policy: Policy) -> Iterator[Problem]:
    levels = policy.limits.levels  # Widest first.

    def width(at: Field) -> tuple[str, int] | None:
        """Tiers compare with tiers, and the policy's own levels by their order."""
        word = level_word(at)
        own = next((each for each in levels if word in (each.name, each.label)), None)
        if own and any(each.tier is None for each in levels):
            return "order", -levels.index(own)
        tier = own.tier if own else int(word) if word.isascii() and word.isdigit() else None
        return None if tier is None else ("tier", tier)

    widest, required = spec["limits", "widestLevel"], spec["topology", "required"]
    refused = "so a job that takes this default is refused"
    for at, bound, outcome in (
        (required, widest, refused),
        (spec["defaults", "highestTierAllowed"], widest, refused),
        (spec["topology", "preferred"], required, "so the preference has no effect"),
    ):
        wider, tighter = width(at), width(bound)
        is_wider = wider and tighter and wider[0] == tighter[0] and wider > tighter
        if is_wider or (at is required and at.value == NONE and bound):
            what = f"{at.path[-1]} {quoted(at.value)} is wider than {bound.path[-1]}"
            yield Problem(at, f"{what} {quoted(bound.value)}, {outcome}")


POLICY_REFERENCE_MISSING = Rule(
    "policy-reference-missing",
    "warning",
    "runs-otherwise",
    summary="A GangPolicy names a queue, namespace, topology, label or class that does not exist.",
    remedy="Correct the name, or create the object before the policy is enforced.",
)


@check(POLICY_REFERENCE_MISSING, SoundPolicy)
def policy_reference_missing(sound: SoundPolicy, context: Context) -> Iterator[Problem]:
    spec, cluster = sound.spec, context.cluster
    queues = [spec["defaults", "queue"], *spec["limits", "queues"].each()]
    yield from missing_queues(queues, spec["match", "queues"].each(), context)
    topologies = _names(_kinds(context, _TOPOLOGY_KINDS), context)
    yield from _missing("topology", [spec["topology", "name"]], topologies)
    if cluster[PRIORITY_CLASS].complete:
        kinds = [PRIORITY_CLASS, *_kinds(context, ("WorkloadPriorityClass",))]
        yield from _missing(
            "PriorityClass", spec["limits", "priorityClasses"].each(), _names(kinds, context)
        )
    classes = _names([DEVICE_CLASS], context)
    for name, at in spec["limits", "maxDevices"].entries().items() if classes is not None else ():
        yield from _missing("DeviceClass", [Field(name, at.path)], classes)
    yield from _namespaces(sound, context)
    yield from _on_nodes(sound, context)
    yield from _configurations(sound, context)


def _all_policies(sound: SoundPolicy, context: Context) -> list[Policy]:
    """The context has none, since no policy may relax the checks on a policy."""
    stored = context.cluster[GANG_POLICY].objects.values()
    others = load_policies(stored, context.registry.rules)
    return [sound.policy, *(each for each in others if each.name != sound.policy.name)]


def _configurations(sound: SoundPolicy, context: Context) -> Iterator[Problem]:
    """Whether these limits hold depends on how a scheduler is set up."""
    limits, cluster = sound.spec["limits"], context.cluster
    at = limits["widestLevel"] or limits["queues"] or limits["maxRunTime"]
    for scheduler in context.registry.schedulers if at and cluster[CONFIG_MAP].complete else ():
        maps, kinds = scheduler.config_maps, (k for k in scheduler.kinds if k is not CONFIG_MAP)
        if not (maps and any(cluster[kind].objects for kind in kinds)):
            continue
        stated = (each.settings.get(maps.setting) for each in _all_policies(sound, context))
        homes = [*filter(None, stated)] or maps.usual_namespaces
        if not any(cluster.state.get(ref) for home in homes for ref in maps.refs(home)):
            message = (
                f"there is no ConfigMap {homes[0]}/{maps.names[0]}, so it is taken on trust that "
                f"{scheduler.name} is set up to enforce this"
            )
            yield Problem(at, message, f"If it is elsewhere, set {maps.setting}.", scheduler.name)


def _missing(noun: str, named: list[Field], known: Collection[str] | None) -> Iterator[Problem]:
    for at in named:
        if at and known is not None and at.value not in known:
            hint = near_miss(at.text(), known)
            yield Problem(at, f"there is no {noun} {quoted(at.value)}", hint, at.text())


def _kinds(context: Context, names: Collection[str]) -> list[Kind]:
    return [k for each in context.registry.integrations for k in each.kinds if k.name in names]


def _names(kinds: list[Kind], context: Context) -> set[str] | None:
    """Return None unless one of the kinds is known, and none failed to be read."""
    state = context.cluster.state
    if not any(state[kind].complete for kind in kinds) or any(map(state.is_unread, kinds)):
        return None
    return {ref.name for kind in kinds for ref in state[kind].objects}


def _namespaces(sound: SoundPolicy, context: Context) -> Iterator[Problem]:
    spec, policy, stored = sound.spec, sound.policy, context.cluster[NAMESPACE]
    if not stored.complete:
        return
    names = stored.names()
    excepted = (at for waiver in spec["exceptions"].each() for at in waiver["namespaces"].each())
    homes = (spec[each, "namespace"] for each in ("kueue", "volcano", "yunikorn"))
    for at in (*spec["match", "namespaces"].each(), *excepted, *filter(None, homes)):
        if not any(fnmatchcase(name, at.text()) for name in names):
            hint = near_miss(at.text(), names)
            yield Problem(at, f"there is no namespace {quoted(at.value)}", hint, at.text())
    labelled = (namespace_labels(ref.name, each) for ref, each in stored.objects.items())
    selector = policy.namespace_selector
    if selector and not any(matches(selector, labels) for labels in labelled):
        hint = "Correct the selector, or label the namespaces."
        yield Problem(spec["match", "namespaceSelector"], "no namespace has these labels", hint)


def _on_nodes(sound: SoundPolicy, context: Context) -> Iterator[Problem]:
    spec, nodes = sound.spec, nodes_in(context.cluster[NODE])
    labelled = [each["nodeLabel"] for each in spec["topology", "levels"].each()]
    limited = [(at, "limits") for at in spec["limits", "maxResources"].entries().values()]
    limited += ((at, "matches") for at in spec["match", "minResources"].entries().values())
    if not nodes or not (labelled or limited):
        return
    pools = [
        pool
        for each in _all_policies(sound, context)
        for pool in each.settings.get("nodePools", ())
    ]
    labels = {key for node in nodes for key in node.labels}
    labels |= {each.key for pool in pools for each in pool.requirements}
    for at in (at for at in labelled if at and at.value not in labels):
        hint = suggestion(at.text(), labels, "Label the nodes first.")
        yield Problem(at, f"no node has the label {quoted(at.value)}", hint, at.text())
    if context.cluster[NODE_POOL].objects or any(pool.allocatable is None for pool in pools):
        return  # A node that is yet to come may have anything.
    resources = {name for node in nodes for name in node.room}
    resources |= {name for pool in pools for name in pool.allocatable}
    resources |= {each.extended_name for each in classes_in(context.cluster[DEVICE_CLASS]).values()}
    for at, verb in limited:
        if (name := str(at.path[-1])) not in resources:
            message = f"no node offers {quoted(name)}, so this {verb} nothing"
            yield Problem(at, message, suggestion(name, filter(None, resources)), name)


POLICY_RUN_TIME_PARTIAL = Rule(
    "policy-run-time-partial",
    "warning",
    "runs-otherwise",
    summary="A GangPolicy sets a run time, and covers jobs on which none can be enforced.",
    remedy="Keep these jobs in Kueue's queues with limits.queues, or leave them out of `match`.",
)


@check(POLICY_RUN_TIME_PARTIAL, SoundPolicy)
def policy_run_time_partial(sound: SoundPolicy, context: Context) -> Iterator[Problem]:
    spec, policy = sound.spec, sound.policy
    at = spec["limits", "maxRunTime"] or spec["defaults", "maxRunTime"]
    if not at:
        return
    registry = context.registry
    covered = [kind for kind in registry.gang_kinds if policy.covers_kind(kind.group, kind.name)]
    jobs = [kind for kind in covered if kind.can_end and kind in registry.job_kinds]
    wrappers = [each.kind for each in registry.adapters if each.wraps_jobs]
    unbound = [kind.name for kind in jobs if not (kind.deadlines.on_pods or kind in wrappers)]
    restarting = [kind.name for kind in jobs if kind.deadlines.restart_policy]
    if covered and not jobs:
        message = f"no run time binds {listed(kind.name for kind in covered)}"
        yield Problem(at, message, "A server or a group runs until it is deleted.")
    elif (unbound or restarting) and not _is_always_timed(policy, context):
        gaps = [f"{listed(unbound)}, which have no place for one"] if unbound else []
        gaps += [f"{listed(restarting)}, unless restartPolicy is Never"] if restarting else []
        message = f"outside Kueue's queues, no run time can be enforced on {', nor on '.join(gaps)}"
        retries = "Other jobs there get a deadline for each pod, which a retry starts again."
        yield Problem(at, message, f"{POLICY_RUN_TIME_PARTIAL.remedy} {retries}")


def _is_always_timed(policy: Policy, context: Context) -> bool:
    """Return whether the policy's jobs are in queues, and none is known to lack a clock."""
    queues = policy.gang_match.queues or policy.limits.queues
    untimed = (each for each in context.registry.schedulers if not each.run_time_label)
    names = [name for each in untimed for name in queue_names(each, context) or ()]
    return queues is not None and not matching(names, queues)
