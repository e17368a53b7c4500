"""Judging a PodGang, by itself and against its set. The operator would undo any change to it."""

from collections.abc import Iterator, Mapping
from itertools import islice

from webhook.contracts import Context, Subject, check
from webhook.kube.fields import Field
from webhook.kube.kinds import controller_of, group_and_kind
from webhook.model.finding import Problem, Rule, Unknown
from webhook.model.gang import Group
from webhook.model.named_topology import NamedTopology, WrittenConstraint
from webhook.model.wording import listed, quoted
from webhook.planning.named_topology import default_name
from webhook.podgroups.owners import stored_owner
from webhook.rules.named_topologies import unknown_words
from webhook.rules.references import not_known
from webhook.rules.structure import SUBGROUPS_INVALID
from webhook.rules.topology import SUBGROUP_WIDER, preferred_wider_in, wider_subgroups
from webhook.rules.values import Count
from webhook.structs import Part, replace
from webhook.workloads.grove.bindings import binding_named, topology_of_set
from webhook.workloads.grove.expansion import Implied, Packing, described, implied_by_name
from webhook.workloads.grove.kinds import BINDING, POD_CLIQUE_SET
from webhook.workloads.grove.rules import Expanded, repeats
from webhook.workloads.grove.template import read_set

_TOPOLOGY_NAME = ("metadata", "annotations", "grove.io/topology-name")
_CONFIGS = "topologyConstraintGroupConfigs"


class _PodGang(Part, frozen=True):
    obj: Field
    members: list[Field]
    configs: list[Field]
    by_label: NamedTopology
    owner: Expanded | None


def _written_constraint(parent: Field) -> WrittenConstraint:
    at = parent["topologyConstraint", "packConstraint"]
    return WrittenConstraint(Field(None), at["required"], at["preferred"])


def _packing(parent: Field) -> Packing:
    written_constraint = _written_constraint(parent)
    required, preferred = written_constraint.required, written_constraint.preferred
    return {str(at.path[-1]): at.text() for at in (required, preferred) if at.text()}


def _set_reference(obj: Field) -> Field | None:
    controller = controller_of(obj)
    wanted = (POD_CLIQUE_SET.group, POD_CLIQUE_SET.name)
    return controller if controller and group_and_kind(controller.value) == wanted else None


def _owner(obj: Field, context: Context) -> Expanded | None:
    reference = _set_reference(obj)
    stored = stored_owner(reference, POD_CLIQUE_SET, context) if reference else None
    clique_set = stored.read_if_sound(read_set) if stored else None
    return Expanded(clique_set, topology_of_set(clique_set, context)) if clique_set else None


def read_pod_gang(obj: Field, context: Context) -> Subject:
    spec, owner = obj["spec"], _owner(obj, context)
    members, configs = spec["podgroups"].each(), spec[_CONFIGS].each()
    name = obj[_TOPOLOGY_NAME].text() or (owner.named.topology.name if owner else "")
    topology = binding_named(name or default_name(BINDING, context), context).topology
    by_label = NamedTopology(topology, {level.label: level for level in topology.levels})
    placements = [_written_constraint(each) for each in (spec, *configs, *members)]
    words = unknown_words([at for each in placements for at in each.levels], by_label, context)
    wider = (p for each in placements for p in preferred_wider_in(each.constraint(by_label)))
    parts = (
        _PodGang(obj, members, configs, by_label, owner),
        replace(words, contradictions=tuple(wider)),
        *(Count(member["minReplicas"], 0) for member in members),
    )
    return Subject(parts=parts, link=("metadata", "ownerReferences"))


@check(SUBGROUPS_INVALID, _PodGang)
def parts_contradict(gang: _PodGang, _: Context) -> Iterator[Problem]:
    for at in repeats([each["name"] for each in (*gang.members, *gang.configs) if each["name"]]):
        yield Problem(at, f"the name {quoted(at.value)} is used twice", "Rename one.", at.text())
    names = {member["name"].text() for member in gang.members}
    claimed = [at for config in gang.configs for at in config["podGroupNames"].each()]
    for at in claimed:
        if at.text() not in names:
            message = f"the gang has no podgroup {quoted(at.value)}"
            yield Problem(at, message, "Name one of spec.podgroups.", at.text())
    for at in repeats(claimed):
        message = f"podgroup {quoted(at.value)} is already in a group config"
        yield Problem(at, message, "List it once.", at.text())


@check(SUBGROUP_WIDER, _PodGang)
def part_wider(gang: _PodGang, _: Context) -> Iterator[Problem]:
    def group(at: Field, inner: tuple[Group, ...] = ()) -> Group:
        return Group(
            at["name"].text(), (), _written_constraint(at).constraint(gang.by_label), inner
        )

    loose = {member["name"].text(): group(member) for member in gang.members}
    configs = [
        group(at, tuple(loose.pop(name) for name in at["podGroupNames"].texts() if name in loose))
        for at in gang.configs
    ]
    whole = group(gang.obj["spec"], (*configs, *loose.values()))
    return wider_subgroups(whole, gang.by_label.topology)


PODGANG_DIFFERS = Rule(
    "podgang-differs",
    "warning",
    "runs-otherwise",
    summary="A PodGang is not what its PodCliqueSet implies.",
    remedy="Change the set instead. If the operator wrote this, check its version and settings.",
)


@check(PODGANG_DIFFERS, _PodGang)
def podgang_differs(gang: _PodGang, _: Context) -> Iterator[Problem]:
    if gang.owner is None:
        if _set_reference(gang.obj):
            raise Unknown("the gang's PodCliqueSet is not known")
        return
    clique_set, named, name = gang.owner.clique_set, gang.owner.named, gang.obj["metadata", "name"]
    implied = implied_by_name(name.text(), clique_set, named)
    if implied is None:
        yield Problem(name, f"PodCliqueSet {clique_set.name} has no gang of this name")
        return
    yield from _other_parts(gang, implied)
    if clique_set.packs and not named.topology.known:
        raise not_known(BINDING)
    yield from _other_constraints(gang, implied)


def _other_parts(gang: _PodGang, implied: Implied) -> Iterator[Problem]:
    spec = gang.obj["spec"]
    members = {m.name: m for m in islice(implied.members(), len(gang.members) + 1)}
    configs = {c.name: c for c in islice(implied.configs(), len(gang.configs) + 1)}
    if implied.group and gang.configs:
        message = (
            f"a scaled gang is one replica of scaling group {implied.group.name}, so the group's "
            f"constraint belongs at gang level, with no {_CONFIGS}"
        )
        yield Problem(spec[_CONFIGS], message)
    else:
        yield from _other_names(spec[_CONFIGS], configs)
    yield from _other_names(spec["podgroups"], members)
    for at in gang.members:
        member, written = members.get(at["name"].text()), at["minReplicas"].integer(0)
        if member and written != member.min_replicas:
            message = f"minReplicas is {written}, and the set implies {member.min_replicas}"
            yield Problem(at["minReplicas"], message)
    for at in gang.configs:
        config = configs.get(at["name"].text())
        if config and set(at["podGroupNames"].texts()) != set(config.members):
            message = f"the set implies the podgroups {listed(config.members)} here"
            yield Problem(at["podGroupNames"], message)


def _other_names(at: Field, implied: Mapping[str, object]) -> Iterator[Problem]:
    """`implied` is cut off after one more than there are, so extras count only if none is lost."""
    written = {each["name"].text(): None for each in at.each()}
    if lost := [name for name in implied if name not in written]:
        yield Problem(at, f"{at.path[-1]} lacks {listed(lost)}, which the set implies")
    elif extra := [quoted(name) for name in written if name not in implied]:
        yield Problem(at, f"{at.path[-1]} has {listed(extra)}, which the set does not imply")


def _other_constraints(gang: _PodGang, implied: Implied) -> Iterator[Problem]:
    members = {m.name: m.packing for m in islice(implied.members(), len(gang.members))}
    configs = {c.name: c.packing for c in islice(implied.configs(), len(gang.configs))}
    pairs = [("the gang", gang.obj["spec"], implied.packing)]
    for written, wanted in ((gang.configs, configs), (gang.members, members)):
        named = ((at["name"].text(), at) for at in written)
        pairs += ((name, at, wanted[name]) for name, at in named if name in wanted)
    for who, at, packing in pairs:
        if _packing(at) != packing:
            message = (
                f"{who} has {described(_packing(at))}, and the set implies {described(packing)}"
            )
            yield Problem(at["topologyConstraint"], message)
