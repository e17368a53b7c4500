"""What a policy for large gangs costs the jobs that join a group of their own, and those groups."""

import json
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from statistics import median

from benchmarks import objects
from benchmarks.busy_cluster import store
from benchmarks.measuring import Client, Figure, peak_of
from benchmarks.objects import GPU, make
from sandbox.control_plane import USER, ControlPlane
from sandbox.crds import small_crds
from sandbox.webhook_process import Webhook, register
from webhook.kube.fields import Json
from webhook.live.job_lists import LIST_SECONDS
from webhook.schedulers.volcano.kinds import GROUP_ANNOTATIONS, POD_GROUP

_ROUNDS, _STORED = 9, (0, 1_000, 10_000)
_LARGE_GANGS = {"match": {"minResources": {GPU: 32}}, "limits": {"widestLevel": "block"}}


def _job(name: str) -> Json:
    container = {"name": "main", "image": "train:1", "resources": {"limits": {GPU: "1"}}}
    pods = {"schedulerName": "volcano", "restartPolicy": "Never", "containers": [container]}
    template = {"metadata": {"annotations": {GROUP_ANNOTATIONS[0]: name}}, "spec": pods}
    return make("batch/v1", "Job", name, spec={"parallelism": 2, "template": template})


def _pytorch_job(name: str) -> Json:
    """It is held against the jobs that name its group, in that group's place."""
    container = {"name": "pytorch", "image": "train:1", "resources": {"limits": {GPU: "1"}}}
    template = {"spec": {"schedulerName": "volcano", "containers": [container]}}
    roles = {"Worker": {"replicas": 2, "template": template}}
    return make("kubeflow.org/v1", "PyTorchJob", name, spec={"pytorchReplicaSpecs": roles})


def _group(name: str) -> Json:
    spec = {"minMember": 2, "minResources": {GPU: "2"}}
    return make(POD_GROUP.api_version, "PodGroup", name, spec=spec)


def named_groups(directory: Path) -> Iterator[Figure]:
    """These are no dry runs, since a dry run is not put in order."""
    with ControlPlane(directory) as plane:
        plane.install(small_crds())
        for obj in (make("v1", "ConfigMap", "requests"), *objects.cluster(50)):
            plane.put(obj)
        plane.put(make("gangkeeper.dev/v1alpha1", "GangPolicy", "large", spec=_LARGE_GANGS))
        flags, names = ("--live", "--requests-config-map=default/requests"), count()

        def seconds(build: Callable[[str], Json]) -> float:
            client = Client(plane.port, plane.ca, plane.tokens[USER])
            new = (build(f"new-{next(names)}") for _ in range(_ROUNDS))
            return median(client.timed(plane.collection(o), json.dumps(o).encode()) for o in new)

        with Webhook(plane.directory, *flags, kubeconfig=plane.kubeconfig) as webhook:
            register(plane, webhook)
            yield Figure("Creating a Job that names a group", seconds(_job) * 1000, "ms", 100, "")
            for jobs in _STORED:
                store(plane, (_job(f"stored-{index}") for index in range(jobs)))
                measure = f"Creating its group beside {jobs:,} other such Jobs"
                taken, peak = seconds(_group), peak_of(webhook.process)
                yield Figure(measure, taken, "s", LIST_SECONDS, f"peak memory {peak:.0f} MB")
                measure = f"Creating a PyTorchJob beside {jobs:,} such Jobs"
                yield Figure(measure, seconds(_pytorch_job), "s", LIST_SECONDS, "")
