"""Reading the cluster once."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from webhook.cluster.state import ClusterState
from webhook.kube.fields import Json
from webhook.kube.kinds import Kind, Ref, ref_of
from webhook.live.client import ApiError, Client
from webhook.policy.schema import GANG_POLICY
from webhook.systems.table import KINDS

KEPT_KINDS = tuple(kind for kind in KINDS.values() if kind.trim)


class Listing(NamedTuple):
    objects: dict[Ref, Json]
    version: str


def list_kind(
    client: Client, kind: Kind, name: str = "", *, whole: bool = False, timeout: float = 60
) -> Listing:
    objects, version = {}, ""
    for page in client.pages(kind, name, timeout):
        version = page["metadata"]["resourceVersion"]
        for obj in page["items"]:
            objects[ref_of(kind, obj)] = obj if whole or not kind.trim else kind.trim(obj)
    return Listing(objects, version)


def read_state(client: Client, whole: Iterable[Kind], warn: Callable[[str], None]) -> ClusterState:
    """The kinds that the webhook keeps, and the `whole` ones untrimmed.

    A kind that is not installed, or that we may not read, stays unknown.
    """
    untrimmed = set(whole)
    kinds = list(dict.fromkeys([*KEPT_KINDS, *untrimmed]))

    def read(kind: Kind) -> dict[Ref, Json] | None:
        try:
            listings = [
                list_kind(client, kind, name, whole=kind in untrimmed) for name in kind.only or [""]
            ]
        except ApiError as error:
            # Going on without the policies would pass what the cluster refuses.
            if error.status == 403 and kind is not GANG_POLICY:
                warn(f"may not list {kind.resource}, so the rules that need them are skipped")
            elif error.status != 404:
                raise
            return None
        return {ref: obj for listing in listings for ref, obj in listing.objects.items()}

    state = ClusterState()
    with ThreadPoolExecutor(4) as pool:
        for kind, objects in zip(kinds, pool.map(read, kinds), strict=True):
            if objects is not None:
                state = state.with_objects(objects).knowing([kind])
    return state
