"""The cluster as it is with each of two trees applied."""

import os
from collections.abc import Mapping
from pathlib import Path

from webhook.cli.checking import applied_over
from webhook.cli.manifests import InputError, Manifest, read_paths
from webhook.cli.near_misses import meant_kind
from webhook.cli.snapshots import is_header
from webhook.cluster.core import NODE
from webhook.cluster.karpenter import NODE_POOL
from webhook.cluster.registrations import REGISTRATION
from webhook.definitions.model import kind_if_defined
from webhook.engine.environment import Environment, policies_in
from webhook.kube.fields import Json
from webhook.kube.kinds import Ref, ref_of
from webhook.kube.patch import get
from webhook.registry import BUILT_IN
from webhook.structs import Struct, replace

_POOL_LABEL = "karpenter.sh/nodepool"


class Tree(Struct, frozen=True):
    root: str
    objects: dict[Ref, Manifest]  # One with no name has its place in the tree for a name.
    errors: list[InputError]
    unrendered: list[InputError]

    def within(self, file: str) -> str:
        return os.path.relpath(file, self.root)


def read_tree(root: str, other: str, namespace: str) -> Tree:
    """A checkout of the other tree may lie in this one, and so may a snapshot."""
    found = read_paths([root])
    inner, outer = Path(other).resolve(), Path(root).resolve()
    has_other = inner != outer and inner.is_relative_to(outer)
    snapshots = {each.file for each in found.manifests if is_header(each.obj)}

    def is_own(file: str) -> bool:
        return file not in snapshots and not (
            has_other and Path(file).resolve().is_relative_to(inner)
        )

    errors, unrendered = (
        [e for e in each if is_own(e.file)] for each in (found.errors, found.unrendered)
    )
    tree = Tree(root, {}, errors, unrendered)
    for manifest in (each for each in found.manifests if is_own(each.file)):
        meant = meant_kind(manifest.obj)
        if kind := BUILT_IN.kind_of(manifest.obj) or meant or kind_if_defined(manifest.obj):
            ref = ref_of(kind, manifest.obj, namespace)
            if not ref.name or meant:
                prefix = get(manifest.obj, ("metadata", "generateName")) or ref.name
                ref = replace(ref, name=f"{tree.within(manifest.file)}/{prefix}")
            while ref in tree.objects and kind.namespaced and "/" in ref.name:
                ref = replace(ref, name=f"{ref.name}'")
            tree.objects[ref] = manifest
    return tree


def laid_over(base: Environment, objects: Mapping[Ref, Json | None]) -> Environment:
    """None deletes an object. A registration is left out, so that no change exempts itself."""
    changes: dict[Ref, Json | None] = {}
    for ref, obj in objects.items():
        if "/" in ref.name or ref.kind is REGISTRATION:
            continue
        stored = base.cluster.get(ref)
        changes[ref] = applied_over(stored.obj, obj, ref.kind) if stored and obj else obj
    # Karpenter takes a pool's nodes with it.
    if gone := {ref.name for ref, obj in changes.items() if ref.kind is NODE_POOL and not obj}:
        for ref, node in base.cluster[NODE].objects.items():
            if get(node.obj, ("metadata", "labels", _POOL_LABEL)) in gone:
                changes[ref] = None
    state = base.cluster.with_objects(changes)
    return replace(base.with_cluster(state), policies=policies_in(state, base.policies))


def with_kinds_of(before: Tree, base: Environment) -> Environment:
    """Where the state says nothing of a kind, the tree that has some of it is taken to have all."""
    kinds = {ref.kind for ref in before.objects if ref.kind.trim}
    unknown = [kind for kind in kinds if kind not in base.cluster.collections]
    return replace(base, cluster=base.cluster.knowing(unknown))
