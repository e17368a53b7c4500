"""Finding a cluster and its credentials as kubectl does.

The kubernetes package reads most of a kubeconfig. What it would ignore, or get wrong, is here.
"""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from kubernetes.client import Configuration
from kubernetes.config import ConfigException, load_incluster_config
from kubernetes.config.kube_config import KubeConfigLoader, KubeConfigMerger

from webhook.kube.fields import Json
from webhook.live.errors import ApiError
from webhook.live.target import Target
from webhook.structs import Struct

Headers = list[tuple[str, str]]

_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class Access(Struct, frozen=True):
    settings: Any  # The kubernetes package's Configuration: the host, and the files for TLS.
    headers: Callable[[], Headers]  # Asked for each request, since tokens expire.
    namespace: str
    proxy: str = ""  # Empty: as the environment says.


def access_to(target: Target) -> Access:
    """Go through the kubeconfig if there is one, or else as the pod's ServiceAccount."""
    listed = target.kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
    paths = [Path(each).expanduser() for each in listed.split(os.pathsep) if each]
    try:
        if files := [str(each) for each in paths if each.exists() and each.stat().st_size]:
            return _from_files(files, target.context)
    except ApiError:
        raise
    except Exception as error:  # The package raises whatever its YAML or a plugin does.
        raise ApiError(f"no usable kubeconfig in {listed}: {error}") from None
    if target.is_named:
        raise ApiError(f"no usable kubeconfig: {listed} is missing or empty")
    return _from_pod(listed)


def _from_pod(listed: str) -> Access:
    settings = Configuration()
    try:
        load_incluster_config(client_configuration=settings)
    except ConfigException as error:
        raise ApiError(f"no usable kubeconfig in {listed}, and not in a pod: {error}") from None
    namespace = _OWN_NAMESPACE.read_text().strip() if _OWN_NAMESPACE.exists() else "default"
    return Access(settings, lambda: _authorization(settings), namespace)


def _from_files(files: list[str], context: str) -> Access:
    merged = KubeConfigMerger(os.pathsep.join(files))
    # For kubectl the first file that names a context wins, and for the package the last.
    current = (each.get("current-context") for each in merged.config_files.values())
    context = context or next(filter(None, current), "")
    if not context:
        raise ApiError("the kubeconfig has no current context: pass --context")
    chosen, _ = _entry(merged, "context", context)
    cluster, _ = _entry(merged, "cluster", chosen.get("cluster", ""))
    user, folder = _entry(merged, "user", chosen["user"]) if chosen.get("user") else ({}, Path())
    _check_plugins(user, folder)

    settings = Configuration()
    KubeConfigLoader(
        merged.config, context, config_base_path=None, config_persister=merged.save_changes
    ).load_and_set(settings)
    if user.get("exec") and not (settings.api_key or settings.cert_file):
        raise ApiError(
            f"the kubeconfig's exec plugin {user['exec']['command']} gave no credentials"
        )

    def headers() -> Headers:
        if not user.get("tokenFile"):
            return [*_authorization(settings), *_impersonation(user)]
        token = (folder / user["tokenFile"]).read_text().strip()  # It is renewed in place.
        return [("Authorization", f"Bearer {token}"), *_impersonation(user)]

    namespace = chosen.get("namespace") or "default"
    return Access(settings, headers, namespace, cluster.get("proxy-url") or "")


def _entry(merged: Any, noun: str, name: str) -> tuple[Json, Path]:
    """Return an entry, and the folder that its relative paths start from."""
    for file, content in merged.config_files.items():
        for each in content.get(f"{noun}s") or ():
            if each["name"] == name:
                return each.get(noun) or {}, Path(file).absolute().parent
    raise ApiError(f'the kubeconfig has no {noun} "{name}"')


def _check_plugins(user: Json, folder: Path) -> None:
    """The package would go on without credentials, and the cluster would only say Forbidden."""
    provider = (user.get("auth-provider") or {}).get("name")
    if provider not in (None, "oidc"):
        raise ApiError(f"the kubeconfig's auth-provider {provider} is not supported: use `exec`")
    if plugin := user.get("exec"):
        command = plugin.get("command", "")
        if not shutil.which(folder / command if os.sep in command else command):
            hint = " ".join((plugin.get("installHint") or "").split())
            raise ApiError(
                f"the kubeconfig's exec plugin {command} is not installed. {hint}".strip()
            )


def _authorization(settings: Any) -> Headers:
    return [("Authorization", each["value"].strip()) for each in settings.auth_settings().values()]


def _impersonation(user: Json) -> Headers:
    named = {"User": [user.get("as")], "Uid": [user.get("as-uid")], "Group": user.get("as-groups")}
    for key, values in (user.get("as-user-extra") or {}).items():
        named[f"Extra-{quote(key, safe='')}"] = values
    return [
        (f"Impersonate-{key}", value)
        for key, values in named.items()
        for value in values or ()
        if value
    ]
