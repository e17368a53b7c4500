"""Why no node can take even one of a gang's pods, in words that name the cause."""

from collections.abc import Iterable, Sequence
from itertools import islice

from webhook.capacity.census import Batch, Census, TreeIndex, index_of, places_for
from webhook.capacity.demand import PLENTY, POD_SLOTS, offered, shape_of
from webhook.capacity.fit import Fit
from webhook.capacity.supply import Supply
from webhook.cluster.core import NODE
from webhook.cluster.dra import DEVICE_CLASS, classes_in
from webhook.cluster.volumes import volume_claims
from webhook.kube.fields import ABSENT, Field
from webhook.kube.nodes import Node
from webhook.kube.quantity import NANO
from webhook.kube.selectors import REQUIRED_NODE_TERMS, NodeFilter, Reach
from webhook.model.finding import Problem
from webhook.model.gang import Gang, PodSet
from webhook.model.needs import APART, CHANNEL, DEVICES, PORT, SLOTS
from webhook.model.topology import Domain
from webhook.model.wording import amount_text, closest, counted, listed, near_miss, quoted
from webhook.structs import replace

_MOST_NODES = 64  # So many are looked at for a message.
_CORRECT_IT = "Correct the label, or add such nodes."


def spoken(resource: str) -> str:
    """Put into words one of the things that fit counts like a resource."""
    if resource.startswith(PORT):
        return f"host port {resource.removeprefix(PORT)}"
    if resource.startswith(DEVICES):
        name, _, narrowed = resource.removeprefix(DEVICES).partition(" ")
        return f"{'matching ' if narrowed else ''}devices of class {name}"
    if resource.startswith(APART):
        return "their anti-affinity"
    return "the ComputeDomain channel" if resource == CHANNEL else resource


def daemons_clause(
    resource: str, pod_sets: list[PodSet], census: Census, domain: Domain, supply: Supply
) -> str:
    """Say which DaemonSets take some of it on the nodes that the pods may use."""
    takers = [d for d in supply.site(pod_sets, False).daemons if resource in dict(d.takes)]
    if not takers or resource == POD_SLOTS:
        return ""
    filters = frozenset(each.node_filter for each in pod_sets)
    nodes = [*islice(census.nodes_for(filters, domain), _MOST_NODES)]
    nodes += (n for n in _of_pools(supply) if any(_admits(each, n) for each in filters))
    names = [each.name for each in takers if any(_admits(each.nodes, node) for node in nodes)]
    if not names:
        return ""
    if not all(name.startswith("kube-system/") for name in names):  # It may be another team's.
        return f", beside the pods of {counted(len(names), 'DaemonSet')}"
    return f", beside the pods of DaemonSet{'s' * (len(names) > 1)} {listed(names)}"


def volumes_text(volumes: Iterable[Reach]) -> str:
    """A volume is in no namespace, so only the job's own claim is named."""
    names = sorted({quoted(each.claim) for each in volumes})
    return f"the {'volumes of claims' if len(names) > 1 else 'volume of claim'} {listed(names)}"


def unmountable(wanted: NodeFilter, nodes: Sequence[Node]) -> list[Reach]:
    """Return the pod's volumes that some of the nodes cannot mount."""
    return [each for each in wanted.volumes if not all(each.holds(node.labels) for node in nodes)]


def barring_volumes(pod_sets: Iterable[PodSet], census: Census) -> list[Reach]:
    """Return those that keep pods off a node which they could use otherwise."""
    barring = []
    for wanted in {each.node_filter for each in pod_sets if each.node_filter.volumes}:
        bare = replace(wanted, volumes=())
        barring += unmountable(wanted, [n for n, _ in census.survey.samples if _admits(bare, n)])
    return barring


def _admits(wanted: NodeFilter, node: Node) -> bool:
    return wanted.admits(node.name, node.labels, node.taints)


def _of_pools(supply: Supply) -> list[Node]:
    """Return a node for each pool, so that an empty one is explained like any other."""
    return [
        Node(
            pool.name,
            {r.key: r.values[0] for r in pool.requirements if r.operator == "In" and r.values},
            pool.taints,
            {"": PLENTY * NANO} if pool.allocatable is None else pool.allocatable,
        )
        for pool in supply.pools
    ]


def homeless_pod(pod_set: PodSet, gang: Gang, fit: Fit, supply: Supply) -> Problem | None:
    shape, census, wanted = shape_of(pod_set), fit.census, pod_set.node_filter
    batches = [each for each in fit.batches(census.root, "up") if wanted in each.admits]
    if places_for(shape, batches):
        return None
    who = "the pods" if len(gang.pod_sets) < 2 else f"the pods of {pod_set.name}"
    coming = _of_pools(supply)
    nodes = (*(node for node, _ in census.survey.samples), *coming)
    selected = (node for node in nodes if wanted.selects(node.name, node.labels))
    tainted = [node for node in selected if not all(map(wanted.tolerates, node.taints))]
    if unreachable := _out_of_reach(pod_set, who, census):
        problem = unreachable
    elif roomy := [n for n in tainted if shape.count_in(n.room) and wanted.can_use(n.labels, ())]:
        which = "that is large enough" if batches else "that they select"
        problem = _not_tolerated(pod_set, f"{who} tolerate no node {which}", roomy)
    elif batches:
        problem = _too_large(pod_set, who, batches, census, supply)
    elif tainted:
        problem = _not_tolerated(pod_set, f"{who} tolerate no node that they select", tainted)
    else:
        problem = _not_selected(pod_set, who, index_of(supply.cluster[NODE], census.root), coming)
    if supply.pools and not batches:
        problem = replace(problem, message=f"{problem.message}, and no pool can add one")
    return replace(problem, at=problem.at if problem.at.path else gang.at, offender=pod_set.name)


def _setting(pod_set: PodSet, *path: str) -> Field:
    return pod_set.pod.setting(*path) if pod_set.pod else ABSENT


def is_pinned(pod_set: PodSet) -> bool:
    """Return whether its own template chooses among the nodes."""
    paths = (("nodeSelector",), REQUIRED_NODE_TERMS)
    return any(_setting(pod_set, *path).value for path in paths)


def _not_tolerated(pod_set: PodSet, what: str, nodes: Sequence[Node]) -> Problem:
    wanted = pod_set.node_filter
    lacking = ([taint for taint in node.taints if not wanted.tolerates(taint)] for node in nodes)
    taint = min(lacking, key=len)[0]
    key, value, effect = taint.key, taint.value, taint.effect
    message = f"{what}: the nearest has the taint {key}{'=' * bool(value)}{value}:{effect}"
    tolerated = closest(key, (each.key for each in wanted.tolerations if each.key != key))
    hint = f'They tolerate "{tolerated}": did you mean "{key}"?' if tolerated else ""
    return Problem(_setting(pod_set, "tolerations"), message, hint or "Add a toleration for it.")


def _out_of_reach(pod_set: PodSet, who: str, census: Census) -> Problem | None:
    """Return None unless the pods' volumes rule out each node that would suit them."""
    shape, wanted = shape_of(pod_set), pod_set.node_filter
    selected = [node for node, _ in census.survey.samples if wanted.selects(node.name, node.labels)]
    nodes = [node for node in selected if shape.count_in(node.room)] or selected
    if not nodes or any(wanted.can_use(node.labels, ()) for node in nodes):
        return None
    barring = unmountable(wanted, nodes)
    claims = {at.text(): at for at in volume_claims(pod_set.pod)} if pod_set.pod else {}
    return Problem(
        claims.get(barring[0].claim, ABSENT),
        f"no node that suits {who} can mount {volumes_text(barring)}",
        "Use a claim whose volume those nodes can reach, or add nodes where the volume is.",
    )


def _not_selected(pod_set: PodSet, who: str, index: TreeIndex, coming: Sequence[Node]) -> Problem:
    wanted = pod_set.node_filter
    known = {key: set[str]() for key in sorted(index.keys)}  # Only selected values matter.
    known |= {each.key: index.values(each.key) for each in wanted.on_labels if each.key in known}
    for key, value in (label for node in coming for label in node.labels.items()):
        known[key] = known.get(key, set()) | {value}
    by_selector = _setting(pod_set, "nodeSelector")
    at = by_selector or _setting(pod_set, *REQUIRED_NODE_TERMS) or _setting(pod_set, "nodeName")
    if name := _setting(pod_set, "nodeName").text():
        hint = "Name an existing node, or let the scheduler choose."
        return Problem(at, f"{who} name the node {quoted(name)}, and no such node suits them", hint)
    for requirement in wanted.on_labels:
        key, operator, values = requirement.key, requirement.operator, requirement.values
        written = by_selector[key] or at
        if operator in ("In", "Exists") and key not in known:
            hint = near_miss(key, known, _CORRECT_IT)
            return Problem(written, f"{who} need the label {quoted(key)}, which no node has", hint)
        if operator == "In" and known[key].isdisjoint(values):
            message = f"{who} select {key}={listed(values)}, which no node has"
            return Problem(
                written, message, near_miss(next(iter(values), ""), known[key], _CORRECT_IT)
            )
    keys = listed(each.key for each in wanted.on_labels)
    message = f"no node has all that {who} select" + (f" ({keys})" if wanted.on_labels else "")
    return Problem(at, message, "Loosen the selector or the affinity.")


def _request_at(pod_set: PodSet, resource: str) -> Field:
    blocks = pod_set.pod.blocks() if pod_set.pod else []
    asked = [each.requests[resource] for each in blocks if resource in each.requests]
    if asked:
        return max(asked, key=lambda each: each.quantity).at
    return _setting(pod_set, "resourceClaims") if resource.startswith(DEVICES) else ABSENT


def _too_large(
    pod_set: PodSet, who: str, batches: Sequence[Batch], census: Census, supply: Supply
) -> Problem:
    shape = shape_of(pod_set)
    needs = dict(shape.requests)

    def short_of(batch: Batch) -> list[str]:
        return [name for name, need in needs.items() if offered(batch.room, name) < need]

    def share(batch: Batch) -> tuple[int, float]:
        short = short_of(batch)
        return -len(short), min((offered(batch.room, n) / needs[n] for n in short), default=0)

    nearest = max(batches, key=share)
    resource = min(
        short_of(nearest), key=lambda n: offered(nearest.room, n) / needs[n], default=POD_SLOTS
    )
    need, has = needs.get(resource, NANO), offered(nearest.room, resource)
    at, what = _request_at(pod_set, resource), f"{amount_text(need, resource)} {spoken(resource)}"
    beside = daemons_clause(resource, [pod_set], census, census.root, supply)
    if resource.startswith(SLOTS):
        return Problem(
            at,
            f"{who} need {spoken(resource)}, which no node has free{beside}",
            "Use another port.",
        )
    if has or beside or any(offered(batch.room, resource) for batch in batches):
        message = f"each of {who} needs {what}, but the largest node that suits them has"
        hint = "Make each pod smaller, and use more of them."
        return Problem(
            at, f"{message} {amount_text(has, resource)}{beside}", hint, excess=need - has
        )
    names, word = {name for batch in batches for name in batch.room if name != resource}, resource
    message = f"each of {who} needs {what}, and no node that they may use has any"
    if resource.startswith(DEVICES):
        names, word = (
            set(classes_in(supply.cluster[DEVICE_CLASS])),
            resource.removeprefix(DEVICES).split()[0],
        )
        message += "" if word in names else f": there is no DeviceClass {quoted(word)}"
    close = closest(word, names - {word}) if word not in names else None
    hint = (
        f'Did you mean "{close}"?' if close else "Ask for what the nodes have, or add such nodes."
    )
    return Problem(at, message, hint, excess=need)
