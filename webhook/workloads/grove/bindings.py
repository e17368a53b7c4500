"""Grove's topology objects, and which form of constraint the installed version takes."""

from enum import Enum

from webhook.cluster.crds import spec_fields
from webhook.cluster.state import Lookups
from webhook.contracts import Context
from webhook.kube.fields import Field
from webhook.kube.kinds import Ref
from webhook.model.named_topology import NamedTopology
from webhook.planning.levels import LevelLabels, level_words, warm_trees
from webhook.planning.named_topology import default_name, named_topology
from webhook.workloads.grove.kinds import BINDING, CLUSTER_TOPOLOGY, POD_CLIQUE_SET
from webhook.workloads.grove.template import CliqueSet

_ONLY_TOPOLOGY = "grove-topology"  # Before constraints could name one.


class Form(Enum):
    NONE = "none"  # Up to v0.1.0-alpha.3.
    DOMAIN = "packDomain"  # Up to alpha.8.
    NAMED_DOMAIN = "topologyName and packDomain"  # alpha.9.
    PACK = "topologyName and pack"


def form_of(clique_set: CliqueSet, cluster: Lookups) -> Form:
    """Tell the form from the CRD, or else from the set's constraints or the topology objects."""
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


def _read_pairs(obj: Field) -> LevelLabels:
    return tuple((lv["domain"].text(), lv["key"].text()) for lv in obj["spec", "levels"].each())


def binding_named(name: str, context: Context) -> NamedTopology:
    old = context.cluster.state.get(Ref(CLUSTER_TOPOLOGY, "", name))
    stored = old or (context.cluster.find(BINDING, name) if name else None)
    kind = CLUSTER_TOPOLOGY if old else BINDING
    return named_topology(
        kind,
        name,
        stored.read_if_sound(_read_pairs) if stored else None,
        lambda name, _: (name,),
        context,
    )


def written_name(clique_set: CliqueSet) -> Field | None:
    names = (pack.written.name for pack in clique_set.packs)
    return next((name for name in names if name.text()), None)


def topology_of_set(clique_set: CliqueSet, context: Context) -> NamedTopology:
    """Return the topology that the set names, or else the one that it would get."""
    if name := written_name(clique_set):
        return binding_named(name.text(), context)
    if form_of(clique_set, context.cluster) is Form.DOMAIN:
        return binding_named(_ONLY_TOPOLOGY, context)
    return binding_named(default_name(BINDING, context), context)


def _all_pairs(cluster: Lookups) -> list[LevelLabels]:
    kinds = (BINDING, CLUSTER_TOPOLOGY)
    return [pairs for kind in kinds for _, pairs in cluster[kind].read_all(_read_pairs)[0]]


def level_names(cluster: Lookups) -> list[str]:
    return level_words(_all_pairs(cluster))


def warm(cluster: Lookups) -> None:
    warm_trees(_all_pairs(cluster), cluster)
