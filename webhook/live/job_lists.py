"""Listing the jobs of a namespace that name a claim or a group. It may have very many others."""

import gevent

from webhook.contracts import Registry
from webhook.kube.fields import Json
from webhook.kube.kinds import Ref
from webhook.live.client import Client
from webhook.live.errors import ApiError
from webhook.live.listing import list_kind

LIST_SECONDS = 4.0

_Jobs = dict[Ref, Json]
_Key = tuple[Client, Ref]
_under_way: "dict[_Key, gevent.Greenlet[..., _Jobs | ApiError]]" = {}
_next: "dict[_Key, gevent.Greenlet[..., _Jobs | ApiError]]" = {}


def is_list_of_jobs(ref: Ref, registry: Registry) -> bool:
    return not ref.name and ref.kind in registry.job_kinds


def jobs_with_referents(client: Client, selection: Ref, registry: Registry) -> _Jobs:
    """A list that is under way may be too old, so reviews that come meanwhile share the next."""
    key = (client, selection)
    if key not in _next:
        _next[key] = gevent.spawn(_list_next, key, registry)
    jobs: _Jobs | ApiError = _next[key].get()
    if isinstance(jobs, ApiError):
        raise jobs
    return jobs


def _list_next(key: _Key, registry: Registry) -> _Jobs | ApiError:
    if key in _under_way:
        _under_way[key].join()
    _under_way[key] = _next.pop(key)
    try:
        with gevent.Timeout(LIST_SECONDS, ApiError("there are too many jobs to list in time")):
            return _listed(*key, registry)
    except ApiError as error:
        return {} if error.status == 404 else error  # A 404 says that the kind is not installed.
    finally:
        del _under_way[key]


def _listed(client: Client, selection: Ref, registry: Registry) -> _Jobs:
    kind, keys = selection.kind, [key for each in registry.kinds.values() for key in each.named_by]

    def is_wanted(job: Json) -> bool:
        if kind.endings.of(job):
            return False
        # A kind that we keep is small, and may have its claims in a template.
        return bool(kind.trim) or any(map(str(job.get("spec")).__contains__, keys))

    return list_kind(client, selection, timeout=LIST_SECONDS, is_wanted=is_wanted).objects
