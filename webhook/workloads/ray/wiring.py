"""What KubeRay gives its pods."""

from webhook.model.wiring import Wiring
from webhook.model.workload import EACH_ROLE, Bound
from webhook.workloads.ray.kinds import HEAD, SUBMITTER
from webhook.workloads.ray.reading import Ray

_LOGS = "ray-logs"
_VOLUMES = {
    "authOptions": "ray-token",
    "gcsFaultToleranceOptions": "gcs-storage",
    "historyServerOptions": _LOGS,
    "tlsOptions": "ray-tls",
}


def wiring_of(ray: Ray) -> Wiring:
    added = [name for key, name in _VOLUMES.items() if ray.cluster[key]]
    return Wiring(
        volumes={EACH_ROLE: ("shared-mem", *added), HEAD: (_LOGS,) * ray.is_autoscaled},
        restart_policies={SUBMITTER: ("Never", "OnFailure")},  # It is the pod of a Job.
        mounts_shared_memory=True,
        needs_dns={role.name for role in ray.roles} - {HEAD},
        has_rendezvous=True,
        hosts={
            group.role.name: Bound(group.replicas.hosts, group.at["numOfHosts"])
            for group in ray.groups
        },
    )
