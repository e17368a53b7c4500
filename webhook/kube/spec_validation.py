"""The reasons for which the API server refuses a pod's spec, other than resources and placement."""

from collections.abc import Callable, Iterator, Mapping
from ipaddress import ip_address

from webhook.kube.container_validation import container_refusals, security_refusals
from webhook.kube.fields import Field
from webhook.kube.pods import Pod
from webhook.kube.refusals import (
    LABEL_KEY,
    LABEL_VALUE,
    LARGEST_ID,
    OBJECT_NAME,
    SHORT_NAME,
    Refusal,
    distinct,
    one_of,
    refusal,
    required,
    required_as,
    within,
    written_as,
)
from webhook.kube.volume_validation import volume_refusals
from webhook.structs import replace

_DNS_POLICIES = ("", "ClusterFirst", "ClusterFirstWithHostNet", "Default", "None")
_CLAIM_SOURCES = ("resourceClaimName", "resourceClaimTemplateName")
_MOST_NAMESERVERS = 3


def spec_refusals(pod: Pod) -> Iterator[Refusal]:
    """Leave out what another object wrote, such as a runtime: that has a review of its own."""
    for spec in (each for each in pod.specs if not each.origin):
        for key, value in spec.mapping().items():
            if value is not None and (find := _BY_FIELD.get(key)):
                yield from find(spec[key], spec)
    if pod.specs and not pod.specs[0].origin:
        yield from _containers(pod)
        if pod.specs[0]["containers"].value == []:
            yield from required(pod.specs[0]["containers"], "the pod")


def metadata_refusals(
    labels: Mapping[str, Field], annotations: Mapping[str, Field]
) -> Iterator[Refusal]:
    for key, at in labels.items():
        yield from written_as(LABEL_KEY, replace(at, value=key), "the pods' labels")
        yield from written_as(LABEL_VALUE, at, "the pods' labels")
    for key, at in annotations.items():
        yield from written_as(LABEL_KEY, replace(at, value=key.lower()), "the pods' annotations")


def _containers(pod: Pod) -> Iterator[Refusal]:
    written = [each for each in pod.containers if each.at]
    claims = {each.text_at("name") for each in pod.setting("resourceClaims").each()}
    for container in written:
        yield from container_refusals(container.at, runs_on=container.runs_on)
        for claim in container.at["resources", "claims"].each():
            if (at := claim["name"]).text() not in claims:
                reason = f'a container uses the claim "{at.text()[:80]}", which the pod lacks'
                # Some operators and webhooks add claims.
                yield Refusal(at, reason, reason, "Add it to resourceClaims.", curable=True)
    if len(written) > 1:
        yield from distinct((each.at["name"] for each in written), "containers")
    if any(each.ports for each in written):
        yield from _host_ports(pod)


def _host_ports(pod: Pod) -> Iterator[Refusal]:
    is_on_host, taken = pod.setting("hostNetwork").flag(), set()
    for container in (each for each in pod.containers if not each.is_init):
        for port in (each for each in container.ports if each.at is not container.at):
            if is_on_host and port.host not in (0, port.container):
                reason = "on the host's network, a hostPort differs from its containerPort"
                yield refusal(port.at["hostPort"], reason, "Remove the hostPort.")
            number = port.host or (port.container if is_on_host else 0)
            if number and (number, port.protocol, port.host_ip) in taken:
                yield refusal(port.at, f"two ports take the host's port {number}", "Remove one.")
            taken.add((number, port.protocol, port.host_ip))


def _address(at: Field, where: str) -> Iterator[Refusal]:
    try:
        ip_address(at.text())
    except ValueError:
        if not at.text().replace(".", "").isdigit():  # Kubernetes still takes leading zeros.
            reason = f'"{at.text()[:80]}" in {where} is no IP address'
            yield refusal(at, reason, "Write one such as 10.0.0.1.")


def _dns_policy(at: Field, spec: Field) -> Iterator[Refusal]:
    found = one_of(at, _DNS_POLICIES, "the pod")
    if at.text() == "None":
        found = required(spec["dnsConfig", "nameservers"], "a pod with the dnsPolicy None")
    for each in found:
        yield replace(each, curable=spec["hostNetwork"].flag())  # MPI Operator then overwrites it.


def _dns_config(at: Field, _: Field) -> Iterator[Refusal]:
    if len(servers := at["nameservers"].each()) > _MOST_NAMESERVERS:
        reason = f"dnsConfig has {len(servers)} nameservers"
        yield refusal(at["nameservers"], reason, f"Keep {_MOST_NAMESERVERS}.")
    for server in servers:
        yield from _address(server, "dnsConfig")
    for option in at["options"].each():
        yield from required(option["name"], "an option of dnsConfig")


def _host_aliases(aliases: Field, _: Field) -> Iterator[Refusal]:
    for at in aliases.each():
        yield from _address(at["ip"], "hostAliases")
        for name in at["hostnames"].each():
            yield from written_as(OBJECT_NAME, name, "hostAliases")


def _host_name(at: Field, _: Field) -> Iterator[Refusal]:
    """Most operators name the pods themselves."""
    found = written_as(SHORT_NAME, at, str(at.path[-1])) if at.text() else ()
    return (replace(each, curable=True) for each in found)


def _object_name(at: Field, _: Field) -> Iterator[Refusal]:
    if at.text():
        yield from written_as(OBJECT_NAME, at, str(at.path[-1]))


def _shared_processes(at: Field, spec: Field) -> Iterator[Refusal]:
    if at.flag() and spec["hostPID"].flag():
        yield refusal(at, "the pod has both shareProcessNamespace and hostPID", "Keep one.")


def _resource_claims(claims: Field, _: Field) -> Iterator[Refusal]:
    for at in claims.each():
        yield from required_as(SHORT_NAME, at["name"], "a resource claim")
        # Up to Kubernetes 1.30, the two were under `source`.
        if all(at[key] for key in _CLAIM_SOURCES) or at.entries().keys() == {"name"}:
            fix = f"Give it either {' or '.join(_CLAIM_SOURCES)}."
            yield refusal(at, "a resource claim does not have exactly one source", fix)
    yield from distinct((at["name"] for at in claims.each()), "resource claims")


def _gates(gates: Field, _: Field) -> Iterator[Refusal]:
    for at in gates.each():
        yield from required_as(LABEL_KEY, at["name"], "a scheduling gate")
    yield from distinct((at["name"] for at in gates.each()), "scheduling gates")


_BY_FIELD: dict[str, Callable[[Field, Field], Iterator[Refusal]]] = {
    "activeDeadlineSeconds": lambda at, _: within(at, 1, LARGEST_ID, "the pod"),
    "dnsConfig": _dns_config,
    "dnsPolicy": _dns_policy,
    "hostAliases": _host_aliases,
    "hostname": _host_name,
    "nodeName": _object_name,
    "resourceClaims": _resource_claims,
    "schedulingGates": _gates,
    "securityContext": lambda at, _: security_refusals(at),
    "serviceAccountName": _object_name,
    "shareProcessNamespace": _shared_processes,
    "subdomain": _host_name,
    "volumes": lambda at, _: volume_refusals(at),
}
