"""KIND/NAME, as kubectl takes it."""

from webhook.cli.exits import BadInput
from webhook.cluster.core import POD
from webhook.contracts import Registry
from webhook.engine.environment import Environment
from webhook.kube.kinds import Kind
from webhook.model.wording import quoted, suggestion
from webhook.questions.families import owners_of
from webhook.registry import BUILT_IN
from webhook.schedulers.kueue.kinds import WORKLOAD

# The short names that the kinds' own CRDs give them.
_SHORT = {
    "appwrappers.workload.codeflare.dev": ("aw",),
    "jobs.batch.volcano.sh": ("vcjob", "vj"),
    "leaderworkersets.leaderworkerset.x-k8s.io": ("lws",),
    "podcliquesets.grove.io": ("pcs",),
    "podgangs.scheduler.grove.io": ("pg",),
    "podgroups.scheduling.run.ai": ("pg",),
    "podgroups.scheduling.volcano.sh": ("pg", "podgroup-v1beta1"),
    "podgroups.scheduling.x-k8s.io": ("pg", "pgs"),
    "pods": ("po",),
    "workloads.kueue.x-k8s.io": ("kwl", "wl"),
}


def _names(kind: Kind) -> set[str]:
    bare = {kind.name.lower(), kind.plural, *_SHORT.get(kind.resource, ())}
    groups = [kind.group, *(f"{version}.{kind.group}" for version in kind.versions)]
    return bare | {f"{name}.{group}" for name in bare for group in groups if kind.group}


def spoken_kind(kind: Kind) -> str:
    """Volcano's Job goes by its short name, so that it is not taken for a batch Job."""
    is_volcanos = kind.resource == "jobs.batch.volcano.sh"
    return _SHORT[kind.resource][0] if is_volcanos else kind.name.lower()


def kinds_called(word: str, registry: Registry = BUILT_IN) -> list[Kind]:
    """Several projects have a Job or a PodGroup. A bare Workload is Kueue's."""
    if word.lower() in _names(WORKLOAD):
        return [WORKLOAD]
    return [kind for kind in (*registry.gang_kinds, POD) if word.lower() in _names(kind)]


def parse_reference(
    words: tuple[str, ...], namespace: str, environment: Environment
) -> tuple[list[Kind], str]:
    """Return the kinds that may be meant, and the name. With no name, all of them are meant."""
    registry, (word, _, name) = environment.registry, "/".join(words).partition("/")
    if kinds := kinds_called(word, registry) if words else [*registry.gang_kinds, WORKLOAD]:
        return kinds, name
    if not name:
        raise BadInput(f"give KIND/NAME, such as trainjob/{word}")
    # Kueue may manage a kind that gangkeeper does not know.
    for ref, stored in environment.cluster[WORKLOAD].objects.items():
        for owner in owners_of(stored.obj) if ref.namespace == namespace else ():
            kind = str(owner.get("kind")).lower()
            if owner.get("name") == name and word.lower().partition(".")[0] in (kind, f"{kind}s"):
                return [WORKLOAD], ref.name
    hint = suggestion(word, {kind.name.lower() for kind in registry.gang_kinds})
    raise BadInput(f"gangkeeper knows no kind of job called {quoted(word)}. {hint}")
