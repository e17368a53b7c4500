"""The reasons for which the API server refuses a container, apart from its resources.

No reason quotes a command, or the value of a variable.
"""

import re
from collections.abc import Callable, Iterator

from webhook.kube.fields import Field
from webhook.kube.refusals import (
    DATA_KEY,
    LARGEST_ID,
    LARGEST_PORT,
    OBJECT_NAME,
    SHORT_NAME,
    Refusal,
    Syntax,
    distinct,
    one_choice,
    one_of,
    refusal,
    relative,
    required,
    required_as,
    within,
    written_as,
)

_PORT_NAME = Syntax(
    "the name of a port",
    "(?=.*[a-z])[a-z0-9]+(-[a-z0-9]+)*",
    15,
    "Use up to 15 lower-case letters, digits and dashes. Write a number without quotes.",
)
_PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
_PROBE_NUMBERS = (
    "initialDelaySeconds",
    "timeoutSeconds",
    "periodSeconds",
    "successThreshold",
    "failureThreshold",
)
_ACTIONS = ("exec", "httpGet", "tcpSocket", "grpc", "sleep")
_SOURCES = ("fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef")
_POD_FIELDS = (
    r"metadata\.(name|namespace|uid|(labels|annotations)\['.+'\])"
    r"|spec\.(nodeName|serviceAccountName|host)|status\.(hostIP|podIP)s?"
)
_RESOURCE_FIELDS = r"(limits|requests)\.(cpu|memory|ephemeral-storage|hugepages-.*)"


def container_refusals(at: Field, *, runs_on: bool) -> Iterator[Refusal]:
    """`runs_on` is False for an init container that is no sidecar."""
    yield from required_as(SHORT_NAME, at["name"], "a container")
    for key, value in at.mapping().items():
        if value is None:
            continue
        if not runs_on and key in (*_PROBES, "lifecycle"):
            fix = "Remove it, or make the container a sidecar with restartPolicy: Always."
            yield refusal(at[key], f"an init container has a {key}", fix)
        elif find := _BY_FIELD.get(key):
            yield from find(at[key])


def _image(at: Field) -> Iterator[Refusal]:
    if at.text() != at.text().strip():
        yield refusal(at, "an image has a space or a line break at one end", "Remove that.")


def _ports(ports: Field) -> Iterator[Refusal]:
    for at in ports.each():
        if at["name"].text():
            yield from written_as(_PORT_NAME, at["name"], "a container")
        yield from required(at["containerPort"], "a port")
        yield from within(at["containerPort"], 1, LARGEST_PORT, "a port")
        yield from within(at["hostPort"], 0, LARGEST_PORT, "a port")
        yield from one_of(at["protocol"], ("", "TCP", "UDP", "SCTP"), "a port")
    yield from distinct((at["name"] for at in ports.each()), "ports of a container")


def _env(variables: Field) -> Iterator[Refusal]:
    for at in variables.each():
        if not (name := at.text_at("name")):
            yield from required(at["name"], "a variable")
        elif "=" in name or not (name.isascii() and name.isprintable()):
            fix = "Write the name alone, and the rest under value."
            yield refusal(at["name"], 'the name of a variable has "=" or is not ASCII', fix)
        elif source := at["valueFrom"]:
            where = f"variable {name[:80]}"
            if at["value"].text():
                yield refusal(source, f"{where} has both value and valueFrom", "Keep one.")
            yield from _value_from(source, where)


def _value_from(source: Field, where: str) -> Iterator[Refusal]:
    yield from one_choice(source, _SOURCES, f"the valueFrom of {where}")
    for reference in filter(None, (source["configMapKeyRef"], source["secretKeyRef"])):
        yield from required_as(OBJECT_NAME, reference["name"], f"the source of {where}")
        yield from required_as(DATA_KEY, reference["key"], f"the source of {where}")
    for key, name, known, example in (
        ("fieldRef", "fieldPath", _POD_FIELDS, "status.podIP or metadata.labels['app']"),
        ("resourceFieldRef", "resource", _RESOURCE_FIELDS, "limits.cpu or requests.memory"),
    ):
        if source[key] and not re.fullmatch(known, (at := source[key, name]).text()):
            reason = f'{where} cannot be read from "{at.text()[:80]}"'
            yield refusal(at, reason, f"Write a {name} such as {example}.")


def _env_from(sources: Field) -> Iterator[Refusal]:
    for at in sources.each():
        yield from one_choice(at, ("configMapRef", "secretRef"), "an item of envFrom")
        for reference in filter(None, (at["configMapRef"], at["secretRef"])):
            # Kubernetes checks these as it does a generateName, which may end in a dash.
            name = reference["name"]
            if not name.text().endswith("-"):
                yield from required_as(OBJECT_NAME, name, "an item of envFrom")


def _mounts(mounts: Field) -> Iterator[Refusal]:
    each = mounts.each()
    for at in each:
        if not (at.text_at("name") and at.text_at("mountPath")):
            yield from required(at["name"], "a mount")
            yield from required(at["mountPath"], "a mount")
        if len(at.mapping()) > 2:
            yield from relative(at["subPath"], "a mount")
            yield from relative(at["subPathExpr"], "a mount")
            if at["subPath"].text() and at["subPathExpr"].text():
                yield refusal(at, "a mount has both subPath and subPathExpr", "Keep one.")
            if mode := at["mountPropagation"]:
                yield from one_of(mode, ("None", "HostToContainer", "Bidirectional"), "a mount")
    yield from distinct((at["mountPath"] for at in each), "mounts of a container")


def _action(at: Field, where: str) -> Iterator[Refusal]:
    yield from one_choice(at, _ACTIONS, where)
    if at["exec"]:
        yield from required(at["exec", "command"], f"the exec of {where}")
    for action in filter(None, (at["httpGet"], at["tcpSocket"], at["grpc"])):
        if isinstance((port := action["port"]).value, str):
            yield from written_as(_PORT_NAME, port, where)
        yield from required(port, where)
        yield from within(port, 1, LARGEST_PORT, where)
    yield from one_of(at["httpGet", "scheme"], ("", "HTTP", "HTTPS"), where)


def _probe(at: Field) -> Iterator[Refusal]:
    where = f"a {at.path[-1]}"
    yield from _action(at, where)
    if at.entries() and at.entries().keys() <= {*_PROBE_NUMBERS, "terminationGracePeriodSeconds"}:
        yield refusal(at, f"{where} has no action", "Add exec, httpGet, tcpSocket or grpc.")
    for key in _PROBE_NUMBERS:
        yield from within(at[key], 0, LARGEST_ID, where)
    if at.path[-1] != "readinessProbe" and at["successThreshold"].integer(1) > 1:
        yield refusal(at["successThreshold"], f"{where} has a successThreshold above 1", "Use 1.")


def _lifecycle(at: Field) -> Iterator[Refusal]:
    for hook in filter(None, (at["postStart"], at["preStop"])):
        yield from _action(hook, f"a {hook.path[-1]} hook")


def security_refusals(at: Field) -> Iterator[Refusal]:
    """Of the securityContext of a pod or of a container."""
    where = "a securityContext"
    for key in ("runAsUser", "runAsGroup", "fsGroup"):
        yield from within(at[key], 0, LARGEST_ID, where)
    if policy := at["fsGroupChangePolicy"]:
        yield from one_of(policy, ("Always", "OnRootMismatch"), where)
    for profile in filter(None, (at["seccompProfile"], at["appArmorProfile"])):
        name = str(profile.path[-1])
        yield from one_of(profile["type"], ("RuntimeDefault", "Unconfined", "Localhost"), name)
        if profile["type"].text() == "Localhost" and not profile["localhostProfile"]:
            yield from required(profile["localhostProfile"], name)
    if (escalation := at["allowPrivilegeEscalation"]).value is False and (
        at["privileged"].flag() or "CAP_SYS_ADMIN" in at["capabilities", "add"].texts()
    ):
        reason = "a container with all privileges has allowPrivilegeEscalation: false"
        yield refusal(escalation, reason, "Remove one of the two.")


def _words(*words: str) -> Callable[[Field], Iterator[Refusal]]:
    return lambda at: one_of(at, words, "a container")


_BY_FIELD: dict[str, Callable[[Field], Iterator[Refusal]]] = {
    "image": _image,
    "imagePullPolicy": _words("", "Always", "IfNotPresent", "Never"),
    "terminationMessagePolicy": _words("", "File", "FallbackToLogsOnError"),
    "restartPolicy": _words("Always", "OnFailure", "Never"),
    "ports": _ports,
    "env": _env,
    "envFrom": _env_from,
    "volumeMounts": _mounts,
    "lifecycle": _lifecycle,
    "securityContext": security_refusals,
    **dict.fromkeys(_PROBES, _probe),
}
