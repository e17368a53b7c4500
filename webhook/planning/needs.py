"""What a role's pods need beside resources: ports, devices, and room apart from one another."""

from collections.abc import Iterator, Sequence

from webhook.capacity.demand import shape_of
from webhook.capacity.devices import offer_for
from webhook.cluster.core import VOLUME, VOLUME_CLAIM
from webhook.cluster.daemons import port_slot
from webhook.cluster.dra import (
    CLAIM,
    CLAIM_TEMPLATE,
    DEVICE_CLASS,
    SLICE,
)
from webhook.cluster.pod_claims import claims_of
from webhook.cluster.priorities import HIGHEST, priority_of
from webhook.contracts import Context
from webhook.kube.fields import Field
from webhook.kube.kinds import Ref
from webhook.kube.nodes import HOSTNAME
from webhook.kube.placement_validation import REQUIRED
from webhook.kube.pod_fields import PORTABLE_VOLUMES, unknown_fields
from webhook.kube.pods import Pod
from webhook.kube.selectors import (
    Requirement,
    Selector,
    Toleration,
    equal_to,
    matches,
    read_label_selector,
)
from webhook.model.gang import PodSet
from webhook.model.needs import APART, CHANNEL, DeviceRequest, Needs, Spacing
from webhook.model.wording import quoted
from webhook.model.workload import Role
from webhook.structs import Struct, replace

_SPREAD = "topologySpreadConstraints"
_SPREAD_DEFAULTS = {"nodeAffinityPolicy": "Honor", "nodeTaintsPolicy": "Ignore"}
_MANY_NODES = ("ReadWriteMany", "ReadOnlyMany")
_MOST_TERMS = 64  # Each is compared with every role.


def _with_claims(needs: Needs, pod: Pod, context: Context) -> Needs:
    for named in claims_of(pod, context.namespace, context.cluster):
        name, kind, claim, is_channel = named.name, named.kind, named.claim, named.is_channel
        why = f"the devices of {kind.name} {quoted(name.value)} cannot be counted"
        if is_channel:
            needs = replace(needs, slots=(*needs.slots, CHANNEL))
        if claim is None or not claim.requests or claim.has_constraints or kind is CLAIM:
            needs = replace(needs, unmodelled=why)
        if claim and kind is CLAIM_TEMPLATE:
            needs = replace(needs, devices=needs.devices + claim.requests)
        elif claim and any(_is_on_one_node(request, context) for request in claim.requests):
            shared = Spacing("affinity", HOSTNAME, selector=f"claim {name.value}")
            needs = replace(needs, spacing=(*needs.spacing, shared))
    return needs


def _is_on_one_node(request: DeviceRequest, context: Context) -> bool:
    offer = offer_for(request, context.cluster[DEVICE_CLASS], context.cluster[SLICE])
    return all(each.possible and not (each.remote or each.unfinished) for each in offer.by_choice)


def _is_portable(volume: Field, context: Context) -> bool:
    """Return whether a pod with this volume can be on any node."""
    name = volume["persistentVolumeClaim", "claimName"].text()
    if not name:
        return volume.entries().keys() <= PORTABLE_VOLUMES | {"name"}
    stored = context.cluster.find(VOLUME_CLAIM, name, context.namespace)
    if stored is None:
        return not context.cluster[VOLUME_CLAIM].complete
    spec, phase = stored.field["spec"], stored.field["status", "phase"].text("Bound")
    bound = context.cluster.state.get(Ref(VOLUME, "", spec["volumeName"].text()))
    is_shared = any(mode in _MANY_NODES for mode in spec["accessModes"].texts())
    return is_shared and phase == "Bound" and not (bound and bound.field["spec", "nodeAffinity"])


def _unmodelled(pod: Pod, context: Context) -> Iterator[str]:
    for at in sorted((at for spec in pod.specs for at in unknown_fields(spec)), key=repr):
        if at:
            yield f"gangkeeper does not know the pod field {quoted(at.path[-1])}"
    if pod.setting("nodeName").text():
        yield "nodeName bypasses the scheduler"
    if any(" on " in port_slot(port) for port in pod.host_ports()):
        yield "a host port is bound to one address"
    for volume in pod.by_name("volumes"):
        if not _is_portable(volume, context):
            yield f"volume {quoted(volume['name'].value)} may not be available on every node"


def _priority(role: Role, context: Context) -> int | None:
    name = role.scheduler_name.text()
    schedulers = context.registry.schedulers
    if any(name in each.scheduler_names and not each.preempts_daemons for each in schedulers):
        return None
    priority = priority_of(role.priority_class.text(), context.cluster)
    if priority is None:
        return HIGHEST
    return priority.value if priority.preempts else None


def own_needs(role: Role, assumed: tuple[Toleration, ...], context: Context) -> Needs:
    """Return those that do not depend on the other roles."""
    pod = role.pod
    needs = Needs(
        slots=tuple(sorted({port_slot(port) for port in pod.host_ports()})),
        priority=_priority(role, context),
        assumed=assumed,
        unmodelled=next(_unmodelled(pod, context), ""),
    )
    return _with_claims(needs, pod, context)


class _Term(Struct, frozen=True):
    spacing: Spacing
    selector: Selector | None  # None: which pods it selects cannot be told.


def _terms(role: Role, namespace: str) -> Iterator[_Term]:
    pod = role.pod
    if pod.setting("nodeName").text():  # Only a scheduler heeds these.
        return
    for at in pod.setting("affinity", "podAffinity", REQUIRED).each():
        yield _term(Spacing("affinity", at["topologyKey"].text()), at, role, namespace)
    for at in pod.setting("affinity", "podAntiAffinity", REQUIRED).each():
        yield _term(Spacing("anti-affinity", at["topologyKey"].text()), at, role, namespace)
    for at in pod.setting(_SPREAD).each():
        if at["whenUnsatisfiable"].value == "DoNotSchedule":
            numbers = max(at["maxSkew"].integer(1), 1), at["minDomains"].integer(1)
            yield _term(Spacing("spread", at["topologyKey"].text(), *numbers), at, role, namespace)


def _labels(role: Role) -> dict[str, str]:
    return {key: at.text() for key, at in role.pod_metadata.labels.items()} | dict(
        role.added_labels
    )


def _term(spacing: Spacing, at: Field, role: Role, namespace: str) -> _Term:
    labels, keys = _labels(role), at["matchLabelKeys"].texts()
    selector = read_label_selector(at["labelSelector"])
    selector += equal_to({key: labels[key] for key in keys if key in labels})
    listed, by_label = at["namespaces"].texts(), at["namespaceSelector"]
    is_here = namespace in listed or (not read_label_selector(by_label) if by_label else not listed)
    is_usual = all(at[key].text(usual) == usual for key, usual in _SPREAD_DEFAULTS.items())
    # A controller may add any label that we do not know of, with a value of its own for each pod.
    is_known = labels.keys() >= {*keys, *(each.key for each in selector)}
    is_clear = (
        is_here and is_usual and is_known and at["labelSelector"] and not at["mismatchLabelKeys"]
    )
    return _Term(replace(spacing, selector=repr(sorted(selector))), selector if is_clear else None)


def with_spacing(roles: Sequence[Role], namespace: str, job: str = "") -> tuple[Role, ...]:
    """Add what the roles' affinity, anti-affinity and spread mean among the gang's own pods."""
    terms = [frozenset(_terms(role, namespace)) for role in roles]
    distinct = frozenset().union(*terms)
    if not distinct and not any(role.exclusive for role in roles):
        return tuple(roles)
    if len(distinct) > _MOST_TERMS:
        why = "its pods have too many affinity terms"
        return tuple(replace(role, needs=replace(role.needs, unmodelled=why)) for role in roles)
    labels, spaced = [_labels(role) for role in roles], list(roles)
    for term in sorted(distinct, key=repr):
        spacing, selector = term.spacing, term.selector
        holders = [i for i, own in enumerate(terms) if term in own]
        selected = {
            i for i, own in enumerate(labels) if selector is not None and matches(selector, own)
        }
        is_whole = set(holders) == selected
        if spacing.rule == "spread":  # Some pods could fill a domain that the others cannot.
            is_whole &= len({(shape_of(_one_pod(roles[i])), terms[i]) for i in holders}) == 1
        if spacing.rule != "anti-affinity":
            values = (v for each in selector or () if each.operator == "In" for v in each.values)
            spacing = replace(spacing, is_open=not any(job in value for value in values))
        for i in holders:
            # Pods keep apart from their own kind whatever else the term selects.
            if is_whole or (spacing.rule == "anti-affinity" and i in selected):
                spaced[i] = _spaced(spaced[i], spacing)
            elif spacing.rule != "anti-affinity":
                spaced[i] = _on_labelled_nodes(spaced[i], spacing.key)
            if not is_whole:
                why = f"its {spacing.rule} on {quoted(spacing.key)} involves other pods"
                spaced[i] = replace(spaced[i], needs=replace(spaced[i].needs, unmodelled=why))
    return tuple(_spaced(role, role.exclusive) if role.exclusive else role for role in spaced)


def _one_pod(role: Role) -> PodSet:
    return PodSet(role.name, 1, role.requests, role.node_filter, needs=role.needs)


def _on_labelled_nodes(role: Role, key: str) -> Role:
    selector = (*role.node_filter.selector, Requirement(key, "Exists"))
    return replace(role, node_filter=replace(role.node_filter, selector=selector))


def _spaced(role: Role, spacing: Spacing) -> Role:
    needs = role.needs
    if spacing.rule != "anti-affinity":  # The others take no node that lacks the label.
        role = _on_labelled_nodes(role, spacing.key)
    if (spacing.rule, spacing.key) == ("anti-affinity", HOSTNAME):
        return replace(role, needs=replace(needs, slots=(*needs.slots, APART + spacing.selector)))
    return replace(role, needs=replace(needs, spacing=(*needs.spacing, spacing)))
