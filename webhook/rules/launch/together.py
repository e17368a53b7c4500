"""What keeps pods that have started from reaching each other, or sharing memory."""

from collections.abc import Iterator
from itertools import islice

from webhook.cluster.core import NAMESPACE
from webhook.contracts import Context, check
from webhook.kube.kinds import Ref
from webhook.model.finding import Problem, Rule
from webhook.model.wording import listed, quoted
from webhook.model.workload import Role
from webhook.rules.launch.launchers import OTHER_MEMORY
from webhook.rules.launch.reading import Launch, Program, gpus_of, mounts_of
from webhook.rules.launch.sizes import runs_one_process

_MOST_TRIED = 16  # Of the containers with several GPUs.
_INJECT = "sidecar.istio.io/inject"
_REVISION = "istio.io/rev"
# Whoever writes one of these has set the proxy up for the job.
_PROXY_SETTINGS = ("traffic.sidecar.istio.io/", "proxy.istio.io/")

SHARED_MEMORY_MISSING = Rule(
    "shared-memory-missing",
    "warning",
    "runs-otherwise",  # Whether it fills depends on the program.
    summary="A container with several GPUs has only the default 64 MiB of /dev/shm.",
    remedy="Mount an emptyDir with `medium: Memory` at /dev/shm.",
)


@check(SHARED_MEMORY_MISSING, Launch)
def shared_memory_missing(launch: Launch, _: Context) -> Iterator[Problem]:
    if launch.wiring.mounts_shared_memory or not launch.wiring.is_known:
        return
    large = islice((each for each in launch.programs if gpus_of(each.container) > 1), _MOST_TRIED)
    for container in (each.container for each in large if _lacks_shared_memory(each, launch)):
        message = (
            f"container {quoted(container.name)} has {gpus_of(container)} GPUs and only the "
            "default 64 MiB of /dev/shm, which NCCL can fill"
        )
        yield Problem(container.at["volumeMounts"], message)


def _lacks_shared_memory(program: Program, launch: Launch) -> bool:
    pod, name = program.role.pod, program.container.name
    if pod.setting("hostIPC").flag():
        return False
    is_parallel = launch.wiring.has_rendezvous or program.is_left_to_image or program.launchers
    if not (is_parallel or program.mentions("python")):
        return False  # It may be a script that only holds the GPUs.
    mounts = mounts_of(pod)
    if (name, "/dev/shm") in mounts or (name, "/dev") in mounts:
        return False
    return not (program.mentions(OTHER_MEMORY) or runs_one_process(program, launch))


CLUSTER_DNS_MISSING = Rule(
    "cluster-dns-missing",
    "warning",
    "hangs",
    summary="Pods on the host's network use the node's DNS, which does not know the other pods.",
    remedy="Set dnsPolicy: ClusterFirstWithHostNet.",
)


@check(CLUSTER_DNS_MISSING, Launch)
def cluster_dns_missing(launch: Launch, _: Context) -> Iterator[Problem]:
    for role in launch.whole_roles if launch.pods > 1 else ():
        if role.name in launch.wiring.needs_dns and role.pod.setting("hostNetwork").flag():
            at = role.pod.setting("dnsPolicy")
            if at.text() in ("", "ClusterFirst") and not role.pod.setting("dnsConfig"):
                message = (
                    f"with hostNetwork and this dnsPolicy, the pods of {role.name} ask the "
                    "node's DNS, and cannot look up the gang's other pods"
                )
                yield Problem(at, message)


PROXY_IN_RENDEZVOUS = Rule(
    "proxy-in-rendezvous",
    "warning",
    "hangs",
    summary="Istio will add its proxy to pods that must connect directly to each other.",
    remedy=f'Give the pod templates the label {_INJECT}: "false".',
)


@check(PROXY_IN_RENDEZVOUS, Launch)
def proxy_in_rendezvous(launch: Launch, context: Context) -> Iterator[Problem]:
    stored = context.cluster.state.get(Ref(NAMESPACE, "", context.namespace))
    labels = stored.field["metadata", "labels"].strings() if stored else {}
    mode = labels.get("istio-injection", "enabled" if _REVISION in labels else "")
    if mode != "enabled" or launch.pods < 2:
        return
    proxied = [role for role in launch.whole_roles if _gets_proxy(role)]
    if proxied and (launch.wiring.has_rendezvous or any(map(_spans_pods, launch.programs))):
        message = (
            f"namespace {context.namespace} injects Istio's proxy, which comes between the pods "
            f"of {listed(role.name for role in proxied)} as they look for each other"
        )
        yield Problem(proxied[0].spec, message)


def _gets_proxy(role: Role) -> bool:
    metadata = role.pod_metadata
    choice = (metadata.label(_INJECT) or metadata.annotation(_INJECT)).text()
    is_set_up = any(key.startswith(_PROXY_SETTINGS) for key in metadata.annotations)
    is_wanted = choice.lower() in ("", "true", "y", "yes", "on")
    return is_wanted and not is_set_up and not role.pod.setting("hostNetwork").flag()


def _spans_pods(program: Program) -> bool:
    return any(each.options.get("nnodes", "1") != "1" for each in program.launchers)
