"""KIND/NAME, as kubectl takes it."""

from webhook.cli.exits import BadInput
from webhook.cluster.core import POD
from webhook.contracts import Registry
from webhook.kube.kinds import Kind
from webhook.model.wording import quoted, suggestion
from webhook.registry import BUILT_IN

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
    """Several projects have a Job or a PodGroup."""
    return [kind for kind in (*registry.gang_kinds, POD) if word.lower() in _names(kind)]


def parse_reference(words: tuple[str, ...], registry: Registry) -> tuple[list[Kind], str]:
    """Return the kinds that may be meant, and the name. With no name, all of them are meant."""
    word, _, name = "/".join(words).partition("/")
    if kinds := kinds_called(word, registry):
        return kinds, name
    if not name:
        raise BadInput(f"give KIND/NAME, such as trainjob/{word}")
    hint = suggestion(word, {kind.name.lower() for kind in registry.gang_kinds})
    raise BadInput(f"gangkeeper knows no kind of job called {quoted(word)}. {hint}")
