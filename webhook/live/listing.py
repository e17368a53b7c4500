"""Listing one kind."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from webhook.cluster.config_maps import CONFIG_MAP
from webhook.kube.fields import Json
from webhook.kube.kinds import Kind, Ref, ref_of
from webhook.kube.sharing import shared
from webhook.live.client import Client
from webhook.live.decoding import kept
from webhook.live.errors import ApiError
from webhook.live.essentials import compact
from webhook.live.selections import config_maps_to_read, names_to_read
from webhook.policy.model import Policy
from webhook.registry import BUILT_IN
from webhook.structs import Struct, replace

KEPT_KINDS = tuple(kind for kind in BUILT_IN.kinds.values() if kind.trim)

_MOST_RESTARTS = 3


class Listing(Struct, frozen=True):
    objects: dict[Ref, Json]
    version: str
    skipped: dict[Ref, str]  # Those that cannot be read, with the reason.


def selections_of(kind: Kind, policies: Sequence[Policy]) -> list[Ref]:
    """Return what we read of a kind. An empty namespace or name stands for all."""
    if kind is CONFIG_MAP:
        return config_maps_to_read(policies)
    return [Ref(kind, "", name) for name in names_to_read(kind) or [""]]


def spoils_the_kind(skipped: Iterable[Ref]) -> bool:
    """A tenant's odd object must not make a kind unknown for all. A missing Node must."""
    return any(not ref.namespace for ref in skipped)


def lean(obj: Json, copy: Json | None) -> Json:
    """An object that equals our copy is that copy, so a second list costs no memory."""
    return copy if copy and copy == obj else {key: shared(part) for key, part in obj.items()}


def list_kind(
    client: Client,
    selection: Ref,
    *,
    whole: bool = False,
    timeout: float = 60,
    known: Mapping[Ref, Json] | None = None,
    fields: str = "",
) -> Listing:
    """A cache passes its last copy as `known`, even an empty one, and gets `lean` objects."""
    restarts = 0
    while True:
        listing = Listing({}, "", {})
        try:
            for page in client.pages(selection, timeout, fields):
                listing = replace(listing, version=page["metadata"]["resourceVersion"])
                for obj in page["items"]:
                    ref = ref_of(selection.kind, obj)
                    report = partial(listing.skipped.__setitem__, ref)
                    if part := kept(selection.kind, obj, report, whole=whole):
                        part = compact(part) if whole else part
                        part = part if known is None else lean(part, known.get(ref))
                        listing.objects[ref_of(selection.kind, part)] = part  # Shares its names.
        except ApiError as error:
            # A 410 says that the continue token has expired, since etcd was compacted.
            if error.status != 410 or (restarts := restarts + 1) > _MOST_RESTARTS:
                raise
        else:
            return listing
