"""Nodes that an autoscaler may add."""

from collections.abc import Mapping

from webhook.kube.selectors import NodeFilter, Requirement, Selector, Taint, is_satisfiable
from webhook.structs import Struct

# The kubelet, the cloud or a discovery agent labels a node with these, so no pool lists them all.
_ADDED_LABELS = (
    *("kubernetes.io", "k8s.io", "karpenter.sh", "karpenter.k8s.aws", "karpenter.azure.com"),
    *("amazonaws.com", "k8s.aws", "google.com", "gke.io", "azure.com", "nvidia.com", "amd.com"),
)


class NodePool(Struct, frozen=True, eq=False):
    name: str
    requirements: Selector  # On the labels of its nodes.
    taints: tuple[Taint, ...]
    allocatable: Mapping[str, int] | None  # Of one node, in nano-units. None: any size.
    max_nodes: int | None = None
    limits: Mapping[str, int] | None = None  # Of all its nodes together.
    startup_taints: frozenset[str] = frozenset()
    members: Selector = ()  # Selects the nodes that it has already.

    def may_admit(self, nodes: NodeFilter, open_keys: frozenset[str]) -> bool:
        """`open_keys` are further labels that a new node may have, with any value."""
        terms = [term.labels for term in nodes.terms if not _names_node(term.fields)]
        # A storage driver labels a node once it has joined, so no pool states a volume's labels.
        open_keys = open_keys.union(each.key for each in nodes.of_volumes)
        volumes = [each.selectors for each in nodes.volumes] or [((),)]
        return all(map(nodes.tolerates, self.taints)) and all(
            any(
                self._may_match(nodes.selector + term + selector, open_keys)
                for term in (terms if nodes.terms else [()])
                for selector in selectors
            )
            for selectors in volumes
        )

    def _may_match(self, selector: Selector, open_keys: frozenset[str]) -> bool:
        stated = {each.key for each in self.requirements} | open_keys
        # A label of which any value will do, such as a rack's, is not one that a pool can state.
        absent = (
            Requirement(requirement.key, "DoesNotExist")
            for requirement in selector
            if requirement.operator != "Exists" and requirement.key not in stated
            if not requirement.key.rpartition("/")[0].endswith(_ADDED_LABELS)
        )
        # Any value may satisfy a comparison.
        whole = (*selector, *self.requirements, *absent)
        return is_satisfiable(
            tuple(Requirement(r.key, "Exists") if r.operator in ("Gt", "Lt") else r for r in whole)
        )


def _names_node(fields: Selector) -> bool:
    return any(each.operator == "In" for each in fields)
