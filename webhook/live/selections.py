"""Which objects of a kind are read, where that is not all of them."""

from collections.abc import Sequence

from webhook.cluster.config_maps import CONFIG_MAP
from webhook.cluster.crds import CRD
from webhook.kube.kinds import Kind, Ref
from webhook.policy.model import Policy
from webhook.registry import BUILT_IN

# The kinds whose CRD tells which version is installed, by the CRD's name.
VERSIONED = {kind.resource: kind for kind in BUILT_IN.kinds.values() if kind.version_marks}

_CONFIG_MAPS = tuple(each.config_maps for each in BUILT_IN.schedulers if each.config_maps)


def names_to_read(kind: Kind) -> tuple[str, ...]:
    """Return the names of the only objects that we read of a kind, or none if we read all."""
    if kind is CONFIG_MAP:
        return tuple(name for each in _CONFIG_MAPS for name in each.names)
    return tuple(VERSIONED) if kind is CRD else ()


def config_maps_to_read(policies: Sequence[Policy]) -> list[Ref]:
    """Return those of the schedulers' usual namespaces, and of the ones that policies name."""
    refs = []
    for each in _CONFIG_MAPS:
        stated = (policy.settings.get(each.setting) for policy in policies)
        for namespace in dict.fromkeys([*each.usual_namespaces, *filter(None, stated)]):
            refs += each.refs(namespace)
    return refs
