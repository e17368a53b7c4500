"""Grove's topology objects, and which form of constraint the installed version takes."""

from enum import Enum

from webhook.capacity.tree import label_topology
from webhook.cluster.crds import spec_fields
from webhook.cluster.state import Lookups
from webhook.contracts import Context
from webhook.kube.fields import Field
from webhook.kube.kinds import Ref
from webhook.systems.grove.kinds import BINDING, CLUSTER_TOPOLOGY, POD_CLIQUE_SET
from webhook.systems.grove.template import CliqueSet
from webhook.systems.kai.fabric import Fabric, Pairs, default_name, fabric_of, levels_of, pairs_in

_ONLY_TOPOLOGY = "grove-topology"  # Before constraints could name one.


class Form(Enum):
    NONE = "none"  # Up to v0.1.0-alpha.3.
    DOMAIN = "packDomain"  # Up to alpha.8.
    NAMED_DOMAIN = "topologyName and packDomain"  # alpha.9.
    PACK = "topologyName and pack"


def form_of(clique_set: CliqueSet, cluster: Lookups) -> Form:
    """As the CRD shows, else as the set's own constraints or the topology objects do."""
    if fields := spec_fields(POD_CLIQUE_SET, cluster):
        keys = set(fields["template", "properties", "topologyConstraint", "properties"].mapping())
    else:
        keys = {key for pack in clique_set.packs for key in pack.at.entries()}
        if keys.isdisjoint(("pack", "packDomain")):
            is_old = cluster[CLUSTER_TOPOLOGY].objects and not cluster[BINDING].objects
            return Form.DOMAIN if is_old else Form.PACK
    if "pack" in keys:
        return Form.PACK
    if "packDomain" not in keys:
        return Form.NONE
    return Form.NAMED_DOMAIN if "topologyName" in keys else Form.DOMAIN


def _read_pairs(obj: Field) -> Pairs:
    return tuple((lv["domain"].text(), lv["key"].text()) for lv in obj["spec", "levels"].each())


def named_fabric(name: str, context: Context) -> Fabric:
    old = context.cluster.state.get(Ref(CLUSTER_TOPOLOGY, "", name))
    stored = old or (context.cluster.find(BINDING, name) if name else None)
    kind = CLUSTER_TOPOLOGY if old else BINDING
    return fabric_of(kind, name, pairs_in(stored, _read_pairs), lambda name, _: (name,), context)


def written_name(clique_set: CliqueSet) -> Field | None:
    names = (pack.placement.name for pack in clique_set.packs)
    return next((name for name in names if name.text()), None)


def fabric_of_set(clique_set: CliqueSet, context: Context) -> Fabric:
    """The topology that the set names, or else the one that it would get."""
    if name := written_name(clique_set):
        return named_fabric(name.text(), context)
    if form_of(clique_set, context.cluster) is Form.DOMAIN:
        return named_fabric(_ONLY_TOPOLOGY, context)
    return named_fabric(default_name(BINDING, context), context)


def level_names(cluster: Lookups) -> list[str]:
    return [
        word
        for kind in (BINDING, CLUSTER_TOPOLOGY)
        for _, pairs in cluster[kind].read_all(_read_pairs)[0]
        for level in label_topology(levels_of(pairs), cluster).levels
        for word in (level.name, level.label, *level.aliases)
    ]
