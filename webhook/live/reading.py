"""Reading the whole state once, for a command."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from webhook.cluster.core import DAEMON_SET, EVENT, NAMESPACE, POD
from webhook.cluster.crds import CRD
from webhook.cluster.state import ClusterState
from webhook.definitions.model import is_among
from webhook.definitions.schema import OWN_KINDS
from webhook.engine.environment import policies_in
from webhook.kube.fields import Json
from webhook.kube.kinds import Kind, Ref
from webhook.live.client import Client
from webhook.live.errors import ApiError
from webhook.live.listing import list_kind, selections_of, spoils_the_kind
from webhook.live.selections import VERSIONED
from webhook.policy.model import Policy
from webhook.registry import registry_in
from webhook.structs import Struct, field

# Those of other namespaces take room too, so one namespace's are never all that matter.
_SHARING_NODES = (POD, DAEMON_SET)
# A cluster has very many events, and only these say why something waits.
FIELDS = {EVENT: ["type=Warning", "reason=Unschedulable"]}
_MOST_NAMED = 3


class Wanted(Struct, frozen=True):
    """What to read beside the kinds that the webhook keeps."""

    whole: Collection[Kind] = ()  # These are not trimmed.
    without: Collection[Kind] = ()
    crds_of: Collection[Kind] = ()
    # The only ones that the command is about. Whoever may not list all may still list these.
    namespaces: Collection[str] = ()
    policies: Sequence[Policy] | None = None  # Those that replace the cluster's.
    gang_kinds: Mapping[Ref, Json] = field(default_factory=dict)  # Laid over the cluster's.


class _Read(Struct, frozen=True):
    objects: dict[Ref, Json]
    status: int = 200
    is_all: bool = True


def read_state(client: Client, wanted: Wanted, warn: Callable[[str], None]) -> ClusterState:
    """A kind that is not installed, or that we may not read, stays unknown."""

    def read(selection: Ref) -> _Read:
        return _read(client, selection, wanted, warn)

    # Our own kinds come first: they say where the ConfigMaps are, and which other kinds there are.
    answers = {first: read(first) for first in (Ref(kind, "", "") for kind in OWN_KINDS)}
    own = _state_of(answers).with_objects(wanted.gang_kinds)
    policies, known = [*policies_in(own), *(wanted.policies or ())], registry_in(own).kinds.values()
    kinds = [kind for kind in known if kind.trim or is_among(kind, wanted.whole)]
    selections = [
        selection
        for kind in kinds
        if kind not in (*wanted.without, *OWN_KINDS)
        for selection in selections_of(kind, policies)
    ]
    crds = (kind.resource for kind in known if is_among(kind, wanted.crds_of))
    selections += [Ref(CRD, "", name) for name in crds if name not in VERSIONED]
    pool = ThreadPoolExecutor(4)
    try:
        answers |= zip(selections, pool.map(read, selections), strict=True)
    finally:  # A cluster that does not answer need not be waited for once per kind.
        pool.shutdown(cancel_futures=True)
    if forbidden := {each.kind.resource: 0 for each, got in answers.items() if got.status == 403}:
        warn(f"may not list {_some_of(list(forbidden))}, so the checks that need them are skipped")
    return _state_of(answers).with_objects(wanted.gang_kinds)


def _some_of(resources: list[str]) -> str:
    """Somebody with rights to one namespace lacks dozens, and misses the nodes and pods most."""
    if len(resources) <= _MOST_NAMED + 1:
        return ", ".join(resources)
    named = sorted(resources, key=lambda each: each not in ("nodes", "pods"))[:_MOST_NAMED]
    return f"{', '.join(named)} and {len(resources) - _MOST_NAMED} more kinds"


def _state_of(answers: dict[Ref, _Read]) -> ClusterState:
    objects = {ref: obj for each in answers.values() for ref, obj in each.objects.items()}
    served = {selection.kind for selection, each in answers.items() if each.status != 404}
    partial = {selection.kind for selection, each in answers.items() if not each.is_all}
    return ClusterState().with_objects(objects).knowing(served).knowing(partial, complete=False)


def _read(client: Client, selection: Ref, wanted: Wanted, warn: Callable[[str], None]) -> _Read:
    kind = selection.kind
    if kind is EVENT and wanted.namespaces and not selection.namespace:
        return _within_namespaces(client, selection, wanted, warn)
    try:
        lists = [
            list_kind(client, selection, whole=kind in wanted.whole, fields=fields)
            for fields in FIELDS.get(kind, [""])
        ]
    except ApiError as error:
        if error.status == 404:
            return _Read({}, 404)
        if error.status != 403:
            raise
        return _within_namespaces(client, selection, wanted, warn)
    objects = {ref: obj for each in lists for ref, obj in each.objects.items()}
    skipped = {ref: reason for each in lists for ref, reason in each.skipped.items()}
    for ref, reason in skipped.items():
        warn(f"{ref} is left out: {reason}")
    return _Read(objects, is_all=not spoils_the_kind(skipped))


def _within_namespaces(
    client: Client, selection: Ref, wanted: Wanted, warn: Callable[[str], None]
) -> _Read:
    kind = selection.kind
    if kind is NAMESPACE:
        return _Read(_namespaces(client, wanted.namespaces), 403, is_all=False)
    if selection.namespace or not (kind.namespaced and wanted.namespaces):
        return _Read({}, 403, is_all=False)
    parts = [_read(client, Ref(kind, each, ""), wanted, warn) for each in wanted.namespaces]
    objects = {ref: obj for part in parts for ref, obj in part.objects.items()}
    status = max(part.status for part in parts)
    if status == 200 and kind in _SHARING_NODES:
        return _Read(objects, 403, is_all=False)
    return _Read(objects, status, all(part.is_all for part in parts))


def _namespaces(client: Client, names: Iterable[str]) -> dict[Ref, Json]:
    """A role in a namespace lets its holder get that Namespace, but list none."""
    found = {}
    for ref in (Ref(NAMESPACE, "", name) for name in names):
        with suppress(ApiError):
            if NAMESPACE.trim and (obj := client.get(ref, 60)):
                found[ref] = NAMESPACE.trim(obj)
    return found
