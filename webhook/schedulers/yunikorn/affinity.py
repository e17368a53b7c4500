"""YuniKorn knows no topology. Pod affinity to its own application keeps a gang in one domain."""

from collections.abc import Mapping, Sequence

from webhook.capacity.tree import value_tree
from webhook.cluster.core import NODE
from webhook.contracts import Context
from webhook.kube.fields import Field, Json, Malformed
from webhook.kube.patch import get, put, update
from webhook.kube.selectors import Selector, matches, read_label_selector
from webhook.model.topology import Level, Topology, TopologySupport
from webhook.model.workload import Role
from webhook.planning.levels import policy_levels
from webhook.schedulers.yunikorn.kinds import APP_ID

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
TOGETHER, _APART = ("podAffinity", _REQUIRED), ("podAntiAffinity", _REQUIRED)
_MOST_NESTING = 32
_MOST_SELECTIONS = 64  # Each is compared with every role.
# A label that a controller adds to pods must have a prefix. These are older than that rule.
_UNPREFIXED = ("job-name", "controller-uid")

# Only filters apply to YuniKorn's pods, and a preference would be a score.
SUPPORT = TopologySupport(required=True, picks_blindly=True)


def affinity_topology(context: Context, support: TopologySupport) -> Topology:
    stated = policy_levels(context)
    levels = tuple(level for level in stated if level.label)
    root = value_tree(context.cluster[NODE], levels)
    return Topology(root, levels, support, known=bool(levels) and levels == stated)


def _term(app_id: str, node_label: str) -> Json:
    return {"labelSelector": {"matchLabels": {APP_ID: app_id}}, "topologyKey": node_label}


def placement_of(role: Role) -> Field:
    """Its selector, affinity and tolerations. We copy them, so their depth must be bounded."""
    at = Field(role.placement, role.spec.path, role.spec.origin)
    if _is_deeper(role.placement, _MOST_NESTING):
        raise Malformed(at, f"nested at most {_MOST_NESTING} deep")
    return at


def _is_deeper(value: object, most: int) -> bool:
    inside = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(most == 0 or _is_deeper(each, most - 1) for each in inside)


def _terms(role: Role, path: tuple[str, str]) -> list[Json]:
    return [term.mapping() for term in placement_of(role)["affinity", *path].each()]


def level_in_force(roles: Sequence[Role], app_id: str, topology: Topology) -> Level | None:
    """The tightest that all of these pods require."""
    for level in topology.levels if roles else ():
        if all(_term(app_id, level.label) in _terms(role, TOGETHER) for role in roles):
            return level
    return None


def added_affinity(role: Role, app_id: str, level: Level | None) -> Json:
    """The override for a pod. It repeats the pod's own terms, since a list replaces a list."""
    terms = _terms(role, TOGETHER)
    if level is None or _term(app_id, level.label) in terms:
        return {}
    added: Json = put({}, TOGETHER, [*terms, _term(app_id, level.label)])
    return added


def _selector(term: Json, app_id: str) -> Selector:
    """Leave out the application's id, which all of its pods and placeholders will have."""
    selector = read_label_selector(Field(term)["labelSelector"])
    return tuple(r for r in selector if r.key != APP_ID or not r.holds({APP_ID: app_id}))


def _template_labels(role: Role) -> dict[str, str]:
    return {key: at.text() for key, at in role.pod_metadata.labels.items()}


def _is_about(term: Field, namespace: str) -> bool:
    """Return whether a term is certain to look at the pods of this namespace."""
    listed, by_label = term["namespaces"].texts(), term["namespaceSelector"]
    is_here = namespace in listed or (not read_label_selector(by_label) if by_label else not listed)
    return is_here and bool(term["labelSelector"]) and not term["mismatchLabelKeys"]


def needs_other_pods(roles: Sequence[Role], app_id: str, namespace: str) -> bool:
    """Return False only if, for each role, one of these roles matches all of its required terms."""
    terms = [_terms(role, TOGETHER) for role in roles]
    selections = {tuple(each for term in own for each in _selector(term, app_id)) for own in terms}
    if len(selections) > _MOST_SELECTIONS:
        return True
    labels = [_template_labels(role) | dict(role.added_labels) for role in roles]
    return not (
        all(_is_about(Field(term), namespace) for own in terms for term in own)
        and all(any(matches(selector, each) for each in labels) for selector in selections)
    )


def placeholder_affinities(
    roles: Sequence[Role], added: Mapping[str, Json], app_id: str
) -> list[tuple[Json, dict[str, str]]]:
    """Return the affinity of each role's placeholders, and the labels that all of those need.

    Real pods wait for all placeholders, and then take their nodes. So a placeholder must neither
    need a real pod of the job beside it, nor keep one away.
    """
    labels = [_template_labels(role) for role in roles]
    known = {key for each in labels for key in each}
    given: list[dict[str, str]] = [{} for _ in roles]

    def keys(term: Json) -> set[str]:
        return {each.key for each in _selector(term, app_id)}

    def needs_controller(term: Json) -> bool:
        return any("/" in key or key in _UNPREFIXED for key in keys(term) - known - {APP_ID})

    def selected(term: Json) -> list[int]:
        selector = _selector(term, app_id)
        return [index for index, each in enumerate(labels) if matches(selector, each)]

    spread = (
        at.mapping() for r in roles for at in r.pod.setting("topologySpreadConstraints").each()
    )
    repelling = (*(term for role in roles for term in _terms(role, _APART)), *spread)
    avoided = {key for term in repelling if selected(term) for key in keys(term)}

    def satisfiable(term: Json) -> Json:
        chosen = selected(term)
        if chosen and keys(term) & avoided:  # With that label, it would keep its own pod away.
            return _term(app_id, Field(term)["topologyKey"].text())
        for index in chosen:
            given[index] |= {key: labels[index][key] for key in keys(term) & labels[index].keys()}
        return term

    affinities = []
    for role in roles:
        wanted = get(added.get(role.name, {}), TOGETHER) or _terms(role, TOGETHER)
        together = [satisfiable(term) for term in wanted if not needs_controller(term)]
        apart = [t for t in _terms(role, _APART) if not (needs_controller(t) or selected(t))]
        affinity = placement_of(role)["affinity"].mapping()
        for (side, key), terms in ((TOGETHER, together), (_APART, apart)):
            affinity = update(affinity, (side,), {key: terms or None})
        affinities.append({side: value for side, value in affinity.items() if value})
    return [(each, dict(sorted(own.items()))) for each, own in zip(affinities, given, strict=True)]
