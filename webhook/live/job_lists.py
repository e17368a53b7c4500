"""Listing the jobs of a namespace that name a claim or a group. It may have very many others."""

from collections.abc import Collection, Iterator

import gevent
from msgspec import json

from webhook.contracts import Registry
from webhook.kube.fields import Json
from webhook.kube.kinds import Ref, ref_of
from webhook.live.client import Client
from webhook.live.decoding import kept
from webhook.live.errors import ApiError

LIST_SECONDS = 4.0

_Key = tuple[Client, Ref]
_Listed = list[bytes] | ApiError  # As text, a job takes a fraction of the memory.
_under_way: "dict[_Key, gevent.Greenlet[..., _Listed]]" = {}
_next: "dict[_Key, gevent.Greenlet[..., _Listed]]" = {}


def is_list_of_jobs(ref: Ref, registry: Registry) -> bool:
    return not ref.name and ref.kind in registry.job_kinds


def jobs_that_may_name(
    names: Collection[str], client: Client, selection: Ref, registry: Registry
) -> dict[Ref, Json]:
    """A list that is under way may be too old, so reviews that come meanwhile share the next."""
    key, kind = (client, selection), selection.kind
    if key not in _next:
        _next[key] = gevent.spawn(_list_next, key, registry)
    if isinstance(texts := _next[key].get(), ApiError):
        raise texts
    words = [json.encode(name) for name in names]
    jobs = (json.decode(text) for text in texts if kind.trim or any(w in text for w in words))
    return {ref_of(kind, job): job for job in jobs}


def _list_next(key: _Key, registry: Registry) -> _Listed:
    if key in _under_way:
        _under_way[key].join()
    _under_way[key] = _next.pop(key)
    try:
        with gevent.Timeout(LIST_SECONDS, ApiError("there are too many jobs to list in time")):
            return list(_with_referents(*key, registry))
    except ApiError as error:
        return [] if error.status == 404 else error  # A 404 says that the kind is not installed.
    finally:
        del _under_way[key]


def _with_referents(client: Client, selection: Ref, registry: Registry) -> Iterator[bytes]:
    kind = selection.kind
    keys = [json.encode(key) for each in registry.kinds.values() for key in each.named_by]
    for job in (each for page in client.pages(selection, LIST_SECONDS) for each in page["items"]):
        if not kind.endings.of(job) and (part := kept(kind, job, lambda _: None)):
            text = json.encode(part)  # orjson would keep 4 KiB for each.
            # A kind that we keep is small, and may have its claims in a template.
            if kind.trim or any(key in text for key in keys):
                yield text
