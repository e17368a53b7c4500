"""The pods that KubeRay creates for an object, with the containers that it adds to them."""

from collections.abc import Iterator

from webhook.contracts import Context
from webhook.kube.fields import ABSENT, Field, Json
from webhook.kube.kinds import Kind
from webhook.kube.pods import Container, read_requirements
from webhook.model.workload import Bound, Role, Wait, read_role
from webhook.planning.gangs import admitted_role
from webhook.structs import Part, Struct, replace
from webhook.workloads.ports import with_port
from webhook.workloads.ray.kinds import CLUSTER_SPEC, HEAD, RAY_JOB, SUBMITTER

JOB_MODE, SIDECAR_MODE = "K8sJobMode", "SidecarMode"
_DEFAULT_MAX_REPLICAS = 2**31 - 1
_METRICS_PORT = (8080, "metrics")
_AUTOSCALER = {"limits": {"cpu": "500m", "memory": "512Mi"}}
_SUBMITTER = {
    "requests": {"cpu": "500m", "memory": "200Mi"},
    "limits": {"cpu": "1", "memory": "1Gi"},
}
_COLLECTOR = {
    "requests": {"cpu": "50m", "memory": "64Mi"},
    "limits": {"cpu": "200m", "memory": "256Mi"},
}


class Replicas(Struct, frozen=True):
    """A worker group's numbers, with the CRD's defaults."""

    written: int
    least: int
    most: int
    hosts: int  # The pods of one replica.

    @property
    def clamped(self) -> int:
        return self.least if self.written < self.least else min(self.written, self.most)


class WorkerGroup(Struct, frozen=True):
    at: Field
    replicas: Replicas
    role: Role

    @property
    def name(self) -> str:
        return self.at["groupName"].text()

    @property
    def is_suspended(self) -> bool:
        return self.at["suspend"].flag()

    def starting_with(self, replicas: int) -> Role:
        """Return its role in a gang that waits for so many of its replicas."""
        minimum = Bound(replicas * self.replicas.hosts, self.at["minReplicas"])
        return replace(self.role, minimum=minimum)


class Ray(Part, frozen=True):
    """An object of any of the three kinds."""

    kind: Kind
    obj: Field
    cluster: Field  # The spec of the cluster that it creates. Absent if it creates none.
    head: tuple[Role, ...]  # This and the submitter are one role or none.
    groups: tuple[WorkerGroup, ...]
    submitter: tuple[Role, ...]

    @property
    def cluster_roles(self) -> tuple[Role, ...]:
        return (*self.head, *(group.role for group in self.groups))

    @property
    def roles(self) -> tuple[Role, ...]:
        return (*self.cluster_roles, *self.submitter)

    @property
    def is_autoscaled(self) -> bool:
        return self.cluster["enableInTreeAutoscaling"].flag()

    @property
    def mode(self) -> str:
        return _submission_mode(self.kind, self.obj)

    def label(self, key: str) -> Field:
        return self.obj["metadata", "labels", key]

    @property
    def own_keys(self) -> set[str]:
        metadata = self.obj["metadata"]
        return {key for side in ("labels", "annotations") for key in metadata[side].entries()}

    @property
    def keys_on_pods(self) -> set[str]:
        metadata = (role.pod_metadata for role in self.roles)
        return {key for each in metadata for key in (*each.labels, *each.annotations)}

    def names_scheduler(self, name: str) -> bool:
        return any(role.scheduler_name.text() == name for role in self.cluster_roles)

    def sent_to(self, scheduler_name: str) -> "Ray":
        """Return it as it is once the operator has overwritten every pod's schedulerName."""

        def sent(role: Role) -> Role:
            return role.sent_to(scheduler_name)

        return replace(
            self,
            head=tuple(map(sent, self.head)),
            groups=tuple(replace(group, role=sent(group.role)) for group in self.groups),
            submitter=tuple(map(sent, self.submitter)),
        )


def _submission_mode(kind: Kind, obj: Field) -> str:
    return obj["spec", "submissionMode"].text(JOB_MODE) if kind is RAY_JOB else ""


def _added(name: str, at: Field, default: Json, image: str = "") -> Container:
    """Written resources replace the default as a whole."""
    return Container(name, read_requirements(at or Field(default, at.path)), image=image)


def _submitter_container(obj: Field) -> Container:
    return _added("ray-job-submitter", Field(None, obj["spec", "submissionMode"].path), _SUBMITTER)


def _collector(cluster: Field) -> list[Container]:
    options = cluster["historyServerOptions", "collectorOptions"]
    image = options.text_at("image")
    return [_added("collector", options["resources"], _COLLECTOR, image)] if options else []


def _role(name: str, at: Field, template: Field, added: list[Container], context: Context) -> Role:
    role = read_role(name, at, template["spec"], template["metadata"], 1)
    role = role if name == SUBMITTER else with_port(role, *_METRICS_PORT)
    pod = replace(role.pod, containers=(*role.pod.containers, *added))
    return admitted_role(replace(role, pod=pod), context)


def _head(kind: Kind, obj: Field, cluster: Field, context: Context) -> Role:
    at, added = cluster["headGroupSpec"], _collector(cluster)
    if cluster["enableInTreeAutoscaling"].flag():
        options = cluster["autoscalerOptions"]
        image = options.text_at("image")
        added.append(_added("autoscaler", options["resources"], _AUTOSCALER, image))
    if _submission_mode(kind, obj) == SIDECAR_MODE:
        added.append(_submitter_container(obj))
    return _role(HEAD, at, at["template"], added, context)


def _replicas(group: Field) -> Replicas:
    return Replicas(
        max(group["replicas"].integer(0), 0),
        max(group["minReplicas"].integer(0), 0),
        max(group["maxReplicas"].integer(_DEFAULT_MAX_REPLICAS), 0),
        # A 0 turns into the default when KubeRay writes the spec. It multiplies in 32 bits, where
        # a negative number can wrap round, and a limit must hold for those pods too.
        abs(group["numOfHosts"].integer(1)) or 1,
    )


def _groups(cluster: Field, context: Context) -> Iterator[WorkerGroup]:
    taken, added = {HEAD, SUBMITTER, "", "*"}, _collector(cluster)
    for at in cluster["workerGroupSpecs"].each():
        name, replicas = at["groupName"].text(), _replicas(at)
        while name in taken:  # A patch finds its template by the role's name.
            name += f"[{at.path[-1]}]"
        taken.add(name)
        pods, maximum = replicas.clamped * replicas.hosts, None
        if cluster["enableInTreeAutoscaling"].flag():
            maximum = Bound(replicas.most * replicas.hosts, at["maxReplicas"])
        if at["suspend"].flag():
            # Limits count it all the same, as they do a suspended cluster. v1alpha1 lacks the
            # field, so a write in that version resumes the group and shows no change.
            pods, maximum = 0, maximum or Bound(pods, at["replicas"])
        role = _role(name, at["replicas"], at["template"], added, context)
        labels = {"ray.io/group": at["groupName"].text(), "ray.io/node-type": "worker"}
        role = replace(
            role, parallelism=pods, maximum=maximum, is_main=pods > 0, added_labels=labels
        )
        yield WorkerGroup(at, replicas, role)


def _submitter(obj: Field, context: Context) -> Role:
    at, template = obj["spec", "submissionMode"], obj["spec", "submitterPodTemplate"]
    if template:
        return _role(SUBMITTER, template, template, [], context)
    role = _role(SUBMITTER, at, ABSENT, [_submitter_container(obj)], context)
    return replace(role, spec=ABSENT)


def read_ray(kind: Kind, obj: Field, context: Context) -> Ray:
    submitter = (_submitter(obj, context),) if _submission_mode(kind, obj) == JOB_MODE else ()
    cluster = obj[CLUSTER_SPEC[kind]]
    if kind is RAY_JOB and (obj["spec", "clusterSelector"].mapping() or not cluster):
        return Ray(kind, obj, ABSENT, (), (), submitter)
    late = tuple(replace(role, waits=(Wait(HEAD, "Ready", role.at),)) for role in submitter)
    head = _head(kind, obj, cluster, context)
    return Ray(kind, obj, cluster, (head,), tuple(_groups(cluster, context)), late)
