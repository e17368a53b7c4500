"""Raw requests to the API server.

The kubernetes package's typed models cost ten times the memory, and its watches hang on a silent
drop, so it only supplies the credentials.
"""

from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, urlencode

import orjson
from urllib3 import BaseHTTPResponse, HTTPHeaderDict, Retry, Timeout

from webhook.kube.fields import EMPTY, Json
from webhook.kube.kinds import Kind, Ref
from webhook.live.decoding import decode
from webhook.live.errors import ApiError
from webhook.live.kubeconfig import Access, access_to
from webhook.live.pools import pool_for
from webhook.live.target import Target
from webhook.version import __version__

_PAGE = 100  # Small enough that decoding one does not hold up a review.
_LIST_TIMEOUT = 60.0
_HEADERS = {
    "Accept": "application/json",
    "Content-Type": "application/json",
    "User-Agent": f"gangkeeper/{__version__}",
}
# For a command, which has no loop of its own to try again in. Retry-After sets the pause.
_PATIENT = Retry(
    total=8,
    connect=1,
    read=2,
    other=0,
    status_forcelist=(429, 500, 502, 503, 504),
    backoff_factor=0.1,
    backoff_max=4,
    retry_after_max=30,
    raise_on_status=False,
)


def connect(target: Target, *, retries: bool = False) -> "Client":
    return Client(access_to(target), _PATIENT if retries else False)


def collection_path(kind: Kind, version: str, namespace: str = "") -> str:
    root = f"/apis/{kind.group}/{version}" if kind.group else f"/api/{version}"
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
    return f"{root}{scope}/{kind.plural}"


class Client:
    """A `selection` is a reference whose empty namespace or name stands for all."""

    def __init__(self, access: Access, retries: Retry | bool) -> None:
        self.namespace = access.namespace
        self._access, self._retries, self._pool = access, retries, pool_for(access)
        self._served: dict[Kind, str] = {}

    def request(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any],
        timeout: float,
        body: Json | None = None,
    ) -> Json:
        response = self._open(method, path, query, timeout, body)
        try:
            return decode(response.data)
        except ValueError as error:
            raise ApiError(f"{method} {path}: the answer is no JSON: {error}") from None

    def get(self, ref: Ref, timeout: float) -> Json | None:
        """None if it does not exist."""
        if ref.name in (".", "..") or "/" in ref.name or "%" in ref.name or len(ref.name) > 253:
            return None  # No object can be called that, and it must not become a path.
        kind = ref.kind
        for version in [self._served[kind]] if kind in self._served else kind.versions:
            path = f"{collection_path(kind, version, ref.namespace)}/{quote(ref.name, safe='')}"
            try:
                return self.request("GET", path, {}, timeout)
            except ApiError as error:
                if error.status != 404:
                    raise
        return None

    def patch(self, ref: Ref, changes: Json, timeout: float) -> Json:
        """Apply a JSON merge patch, and return the whole object."""
        path = f"{collection_path(ref.kind, ref.kind.versions[0], ref.namespace)}/{ref.name}"
        return self.request("PATCH", path, {}, timeout, changes)

    def warnings_on_dry_run(self, kind: Kind, obj: Json, timeout: float) -> str:
        """It is applied, since RBAC can limit that to one name, and not a plain create.

        The connection is then closed, so that the next may lead to another API server.
        """
        path = f"{collection_path(kind, kind.versions[0])}/{obj['metadata']['name']}"
        query = {"dryRun": "All", "fieldManager": "gangkeeper"}
        headers = {"Content-Type": "application/apply-patch+yaml", "Connection": "close"}
        return self._open("PATCH", path, query, timeout, obj, headers).headers.get("Warning", "")

    def pages(
        self, selection: Ref, timeout: float = _LIST_TIMEOUT, fields: str = ""
    ) -> Iterator[Json]:
        """A 404 means that the kind is not served. `fields` is a field selector."""
        query = {"limit": _PAGE, **_narrowed(selection, fields)}
        page = self._first_page(selection, query, timeout)
        while True:
            implied = {"apiVersion": page["apiVersion"], "kind": selection.kind.name}
            yield {**page, "items": [{**implied, **item} for item in page.get("items") or ()]}
            if not (token := page["metadata"].get("continue")):
                return
            page = self.request("GET", self._path(selection), {**query, "continue": token}, timeout)

    def watch(
        self, selection: Ref, version: str, seconds: int, grace: float, fields: str = ""
    ) -> Iterator[Json]:
        """Events after a resourceVersion. Silence for `grace` beyond `seconds` is an error."""
        query = {"watch": "true", "allowWatchBookmarks": "true", **_narrowed(selection, fields)}
        query |= {"resourceVersion": version, "timeoutSeconds": str(seconds)}
        response = self._open("GET", self._path(selection), query, seconds + grace, streams=True)
        pending = b""
        try:
            for chunk in response.stream(amt=None):
                *lines, pending = (pending + chunk).split(b"\n")
                yield from (decode(line) for line in lines if line)
        except Exception as error:
            raise self._broken(f"watching {selection.kind.resource}: {error}") from None
        finally:
            response.close()
            response.release_conn()

    def _broken(self, message: str) -> ApiError:
        """What cut one connection may have cut the idle ones, and each would take a timeout."""
        self._pool.clear()
        return ApiError(message)

    def _path(self, selection: Ref) -> str:
        kind = selection.kind
        return collection_path(kind, self._served.get(kind, kind.versions[0]), selection.namespace)

    def _first_page(self, selection: Ref, query: Mapping[str, Any], timeout: float) -> Json:
        kind = selection.kind
        for version in kind.versions:
            path = collection_path(kind, version, selection.namespace)
            try:
                page = self.request("GET", path, query, timeout)
            except ApiError as error:
                if error.status != 404:
                    raise
            else:
                self._served[kind] = version
                return page
        raise ApiError(f"{kind.resource} is not installed", 404)

    def _open(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any],
        timeout: float,
        body: Json | None = None,
        own_headers: Mapping[str, str] = EMPTY,
        streams: bool = False,
    ) -> BaseHTTPResponse:
        try:
            headers = HTTPHeaderDict(self._access.headers())
            headers.update(_HEADERS)
            if method == "PATCH":
                headers["Content-Type"] = "application/merge-patch+json"
            headers.update(own_headers)
            response = self._pool.request(
                method,
                f"{self._access.settings.host}{path}?{urlencode(query)}",
                body=None if body is None else orjson.dumps(body),
                headers=headers,
                timeout=Timeout(connect=min(timeout, 5.0), read=timeout),
                retries=self._retries,
                redirect=False,
                preload_content=not streams,
            )
            failure = b"" if response.status < 300 else response.data
        except Exception as error:  # urllib3, ssl and credential plugins share no base class.
            cause = getattr(error, "reason", None) or error
            raise self._broken(f"{method} {path}: {cause}") from None
        if response.status >= 300:
            raise ApiError(f"{method} {path}: {_reason(failure)}", response.status)
        return response


def _narrowed(selection: Ref, fields: str) -> dict[str, str]:
    selector = f"metadata.name={selection.name}" if selection.name else fields
    return {"fieldSelector": selector} if selector else {}


def _reason(body: bytes) -> str:
    try:
        return str(orjson.loads(body)["message"])
    except (ValueError, KeyError, TypeError):
        return body[:200].decode(errors="replace").strip()
