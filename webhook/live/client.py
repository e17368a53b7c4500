"""Raw reads from the API server. The kubernetes package supplies credentials and connections.

Its typed models cost ten times the memory, and its watches hang on a silent drop.
"""

from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

import orjson

from webhook.kube.fields import Json
from webhook.kube.kinds import Kind, Ref

CONNECTIONS = 64

_PAGE = 100  # Small enough that decoding one does not hold up a review.
_LIST_TIMEOUT = 60.0


class ApiError(Exception):
    """A request failed. `status` is the HTTP status, or 0 if there was no answer."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


def connect() -> "Client":
    """Through the kubeconfig if there is one, or else as the pod's ServiceAccount."""
    from kubernetes import config
    from kubernetes.client import ApiClient, Configuration

    settings = Configuration()
    try:
        config.load_kube_config(client_configuration=settings)
    except Exception as no_kubeconfig:  # It raises whatever its YAML or a plugin does.
        try:
            config.load_incluster_config(client_configuration=settings)
        except config.ConfigException as no_pod:
            causes = f"{no_kubeconfig} {no_pod}"
            raise ApiError(f"no usable kubeconfig, and not in a pod: {causes}") from None
    settings.connection_pool_maxsize = CONNECTIONS
    settings.retries = False
    return Client(ApiClient(settings))


def collection_path(kind: Kind, version: str, namespace: str = "") -> str:
    root = f"/apis/{kind.group}/{version}" if kind.group else f"/api/{version}"
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
    return f"{root}{scope}/{kind.plural}"


class Client:
    def __init__(self, api: Any) -> None:
        self._api = api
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
            answer: Json = orjson.loads(response.data)
        except Exception as error:
            raise self._broken(f"{method} {path}: {error}") from None
        return answer

    def get(self, ref: Ref, timeout: float) -> Json | None:
        """None if it does not exist."""
        if ref.name in (".", "..") or "/" in ref.name or "%" in ref.name or len(ref.name) > 253:
            return None  # No object can be called that, and it must not become a path.
        path = collection_path(ref.kind, self._version(ref.kind), ref.namespace)
        try:
            return self.request("GET", f"{path}/{quote(ref.name, safe='')}", {}, timeout)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def pages(self, kind: Kind, name: str = "", timeout: float = _LIST_TIMEOUT) -> Iterator[Json]:
        """List all objects of a kind, or those of one name. A 404 means that it is not served."""
        query = {"limit": _PAGE, **_named(name)}
        page = self._first_page(kind, query, timeout)
        while True:
            implied = {"apiVersion": page["apiVersion"], "kind": kind.name}
            yield {**page, "items": [{**implied, **item} for item in page.get("items") or ()]}
            if not (token := page["metadata"].get("continue")):
                return
            path = collection_path(kind, self._version(kind))
            page = self.request("GET", path, {**query, "continue": token}, timeout)

    def watch(
        self, kind: Kind, name: str, version: str, seconds: int, grace: float
    ) -> Iterator[Json]:
        """Events after a resourceVersion. Silence for `grace` beyond `seconds` is an error."""
        path = collection_path(kind, self._version(kind))
        query = {"watch": "true", "allowWatchBookmarks": "true", **_named(name)}
        query |= {"resourceVersion": version, "timeoutSeconds": str(seconds)}
        response = self._open("GET", path, query, seconds + grace)
        pending = b""
        try:
            for chunk in response.stream(amt=None):
                *lines, pending = (pending + chunk).split(b"\n")
                yield from (orjson.loads(line) for line in lines if line)
        except Exception as error:
            raise self._broken(f"watching {kind.resource}: {error}") from None
        finally:
            response.close()
            response.release_conn()

    def _broken(self, message: str) -> ApiError:
        """What cut one connection may have cut the idle ones, and each would take a timeout."""
        self._api.rest_client.pool_manager.clear()
        return ApiError(message)

    def _version(self, kind: Kind) -> str:
        return self._served.get(kind, kind.versions[0])

    def _first_page(self, kind: Kind, query: Mapping[str, Any], timeout: float) -> Json:
        for version in kind.versions:
            try:
                page = self.request("GET", collection_path(kind, version), query, timeout)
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
    ) -> Any:
        try:
            call = self._api.param_serialize(
                method,
                path,
                query_params=list(query.items()),
                header_params={"Accept": "application/json", "Content-Type": "application/json"},
                body=body,
                auth_settings=["BearerToken"],
            )
            limits = (min(timeout, 5.0), timeout)  # To connect, and for each read.
            response = self._api.call_api(*call, _request_timeout=limits).response
            failure = b"" if response.status < 300 else response.data
        except Exception as error:  # urllib3, ssl and credential plugins share no base class.
            raise self._broken(f"{method} {path}: {error}") from None
        if response.status >= 300:
            raise ApiError(f"{method} {path}: {_reason(failure)}", response.status)
        return response


def _named(name: str) -> dict[str, str]:
    return {"fieldSelector": f"metadata.name={name}"} if name else {}


def _reason(body: bytes) -> str:
    try:
        return str(orjson.loads(body)["message"])
    except (ValueError, KeyError, TypeError):
        return body[:200].decode(errors="replace").strip()
