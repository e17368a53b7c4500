"""A PodClique can be scaled by itself, and Grove keeps that size whatever its set says later."""

from collections import defaultdict
from collections.abc import Iterator

from webhook.cluster.state import Lookups
from webhook.contracts import Context
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import Ref
from webhook.kube.patch import put
from webhook.kube.updates import is_being_deleted
from webhook.workloads.grove.kinds import POD_CLIQUE, POD_CLIQUE_SET
from webhook.workloads.grove.template import Clique, CliqueSet, read_set


def _template_of(name: str, clique_set: CliqueSet) -> Clique | None:
    """A PodClique is named SET-i-CLIQUE, or SET-i-GROUP-j-CLIQUE. Its labels can be edited."""
    rest = _after_index(name, clique_set.name)
    named = [(rest, clique_set.standalone)]
    named += ((_after_index(rest, group.name), group.cliques) for group in clique_set.groups)
    return next((each for own, cliques in named for each in cliques if each.name == own), None)


def _after_index(name: str, prefix: str) -> str:
    index, _, rest = name.removeprefix(f"{prefix}-").partition("-")
    return rest if name.startswith(f"{prefix}-") and index.isdecimal() else ""


def scaled_sizes(clique_set: CliqueSet, context: Context) -> dict[str, int]:
    """Return, by clique, the size of its largest PodClique."""
    sizes, namespace, cluster = defaultdict[str, int](int), context.namespace, context.cluster
    if any(each.binds_pods for each in context.policy.policies):
        cluster.doubt(Ref(POD_CLIQUE, namespace, ""))  # Another may have grown a moment ago.
    for ref, stored in cluster[POD_CLIQUE].objects.items():
        is_near = ref.namespace == namespace and ref.name.startswith(clique_set.name)
        clique = _template_of(ref.name, clique_set) if is_near else None
        if clique and not is_being_deleted(stored.obj):
            sizes[clique.name] = max(sizes[clique.name], stored.read_if_sound(_replicas) or 0)
    return sizes


def _replicas(obj: Field) -> int:
    return obj["spec", "replicas"].integer(0)


def resized_sets(ref: Ref, size: int, cluster: Lookups) -> Iterator[tuple[Json, Json]]:
    """Return the PodClique's set with that clique at this size, and the set as it is."""
    words = ref.name.split("-")
    for name in ("-".join(words[:end]) for end, word in enumerate(words) if word.isdecimal()):
        cluster.doubt(
            of_set := Ref(POD_CLIQUE_SET, ref.namespace, name)
        )  # It may just have changed.
        stored = cluster.state.get(of_set)
        clique_set = stored.read_if_sound(read_set) if stored else None
        clique = _template_of(ref.name, clique_set) if clique_set else None
        if stored and clique and size > clique.most.pods:  # The set was admitted with that many.
            yield put(stored.obj, (*clique.at.path, "spec", "replicas"), size), stored.obj
