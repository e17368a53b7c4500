"""What the Pod Security Standards refuse."""

from collections.abc import Iterator

from webhook.kube.fields import Field
from webhook.kube.pods import Pod
from webhook.structs import Struct

_BASELINE_CAPABILITIES = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
]
# Those of the newest standard. An older one allows fewer.
_SAFE_IPV4 = (
    *("ping_group_range", "ip_local_port_range", "ip_local_reserved_ports"),
    *("ip_unprivileged_port_start", "tcp_syncookies", "tcp_fin_timeout", "tcp_rmem", "tcp_wmem"),
    *("tcp_keepalive_time", "tcp_keepalive_intvl", "tcp_keepalive_probes"),
    *("tcp_slow_start_after_idle", "tcp_notsent_lowat"),
)
_SAFE_SYSCTLS = {"kernel.shm_rmid_forced", *(f"net.ipv4.{name}" for name in _SAFE_IPV4)}
_SELINUX_TYPES = ("", "container_t", "container_init_t", "container_kvm_t", "container_engine_t")
_RESTRICTED_VOLUMES = [
    "name",
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
]


class Violation(Struct, frozen=True):
    at: Field
    what: str
    is_omission: bool = False  # Another webhook may fill it in.


class _Context(Struct, frozen=True):
    """One container's securityContext: as it was written, and then each override of it."""

    layers: list[Field]

    def get(self, *path: str) -> Field:
        return next(
            (at for each in reversed(self.layers) if (at := each[path])), self.layers[0][path]
        )


def _contexts(pod: Pod) -> list[_Context]:
    layers: dict[tuple[str, str], list[Field]] = {}
    for key in ("initContainers", "containers"):
        for container in (each for spec in pod.specs for each in spec[key].each()):
            layers.setdefault((key, container["name"].text()), []).append(
                container["securityContext"]
            )
    return [_Context(each) for each in layers.values()]


def baseline_violations(pod: Pod) -> Iterator[Violation]:
    for key in ("hostNetwork", "hostPID", "hostIPC"):
        if (at := pod.setting(key)).flag():
            yield Violation(at, key)
    ports = (port for container in pod.containers for port in container.ports)
    yield from (Violation(port.at, f"the host port {port.host}") for port in ports if port.host)
    for volume in pod.by_name("volumes"):
        if volume["hostPath"]:
            yield Violation(volume["hostPath"], "a hostPath volume")
    for at in (each["name"] for each in pod.setting("securityContext", "sysctls").each()):
        if at.text() not in _SAFE_SYSCTLS:
            yield Violation(at, f"the sysctl {at.text()[:80]}")
    of_pod = _Context([spec["securityContext"] for spec in pod.specs])
    for context in (*_contexts(pod), *([of_pod] if pod.specs else [])):
        yield from _beyond_baseline(context, pod)


def _beyond_baseline(context: _Context, pod: Pod) -> Iterator[Violation]:
    if (at := context.get("privileged")).flag():
        yield Violation(at, "a privileged container")
    for at in context.get("capabilities", "add").each():
        if at.text() not in _BASELINE_CAPABILITIES:
            yield Violation(at, f"the capability {at.text()[:80]}")
    for key in ("seccompProfile", "appArmorProfile"):
        if (at := context.get(key, "type")).value == "Unconfined":
            yield Violation(at, f"an Unconfined {key}")
    has_own_users = pod.setting("hostUsers").value is False
    if (at := context.get("procMount")).value == "Unmasked" and not has_own_users:
        yield Violation(at, "an Unmasked procMount")
    for key, allowed in (("type", _SELINUX_TYPES), ("user", ("",)), ("role", ("",))):
        if (at := context.get("seLinuxOptions", key)).text() not in allowed:
            yield Violation(at, f"the SELinux {key} {at.text()[:80]}")


def restricted_violations(pod: Pod) -> Iterator[Violation]:
    """Return those beyond the baseline's."""
    for volume in pod.by_name("volumes"):
        for kind, at in volume.entries().items():
            if kind not in (*_RESTRICTED_VOLUMES, "hostPath"):
                yield Violation(at, f"a volume of type {kind[:80]}")
    for context in _contexts(pod):
        yield from _unrestricted(context, pod)


def _unrestricted(context: _Context, pod: Pod) -> Iterator[Violation]:
    def inherited(*path: str) -> Field:
        own = context.get(*path)
        return own or pod.setting("securityContext", *path) or own

    needs_root = pod.setting("hostUsers").value is not False  # A user namespace's root is allowed.
    if (at := context.get("allowPrivilegeEscalation")).value is not False:
        yield Violation(at, "a container without allowPrivilegeEscalation: false", not at)
    if "ALL" not in (at := context.get("capabilities", "drop")).texts():
        yield Violation(at, "a container that does not drop ALL capabilities", True)
    for at in context.get("capabilities", "add").each():
        if at.text() in _BASELINE_CAPABILITIES and at.text() != "NET_BIND_SERVICE":
            yield Violation(at, f"the capability {at.text()}")
    if needs_root and (at := inherited("runAsNonRoot")).value is not True:
        yield Violation(at, "a container without runAsNonRoot: true", not at)
    if needs_root and (at := inherited("runAsUser")).value == 0:
        yield Violation(at, "runAsUser: 0")
    if not (at := inherited("seccompProfile", "type")):
        yield Violation(at, "a container without a seccompProfile", True)
