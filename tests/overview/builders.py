"""A busy cluster with one gang in each state that an overview tells apart."""

from tests.questions.builders import KNOWN, installation, job_on, nodes, stored
from webhook.kube.patch import put

LONG_AGO = "2020-01-01T00:00:00Z"
PULLING = {
    "phase": "Pending",
    "containerStatuses": [{"name": "node", "state": {"waiting": {"reason": "ImagePullBackOff"}}}],
}


def made(scheduler, cluster, name, size, on=(), level=None, namespace="team-a", **job):
    objects = stored(scheduler, job_on(scheduler, size, level, name, **job), cluster, on)
    times = {"creationTimestamp": LONG_AGO, "namespace": namespace}
    return [obj | {"metadata": obj["metadata"] | times} for obj in objects]


def busy(scheduler):
    """Two racks of four nodes. A queue of 48 GPUs has given out 40, and a gang wants 16 more."""
    cluster = [*nodes((4, 4)), *installation(scheduler, 48)]
    *stuck, last = made(scheduler, cluster, "stuck", 2, ["b0", "b1"])
    return [
        *cluster,
        *KNOWN,
        *made(scheduler, cluster, "runs", 3, ["a0", "a1", "a2"]),
        *stuck,
        put(last, ("status",), PULLING),
        *made(scheduler, cluster, "waits", 2),
        *made(scheduler, cluster, "too-wide", 5, level="rack"),
    ]
