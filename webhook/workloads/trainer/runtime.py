"""Reading a TrainingRuntime or ClusterTrainingRuntime."""

from collections.abc import Sequence
from hashlib import sha256

from webhook.kube.fields import Field
from webhook.kube.pods import Amounts, Container, Port
from webhook.kube.resources import read_resources, render
from webhook.model.annotations import encode
from webhook.model.gang import Metadata, read_metadata
from webhook.model.workload import Role
from webhook.structs import Part, replace
from webhook.workloads.jobset.reading import read_replicated_jobs

STEP_LABEL = "trainer.kubeflow.org/trainjob-ancestor-step"
TRAINER_STEP = "trainer"
NODE = "node"  # The name of the container that a job's resources go to, and of MPI's workers.

_WITH_RENDEZVOUS, _RENDEZVOUS_PORT = ("torch", "jax", "xgboost"), 29500
_SINGLE_REPLICA_STEPS = (TRAINER_STEP, "dataset-initializer", "model-initializer")


class Runtime(Part, frozen=True):
    roles: tuple[Role, ...]  # As they are for a job that sets nothing. No requests yet.
    child_metadata: Metadata
    gang_policy: Field
    ml_policy: Field
    launcher_is_node: bool
    digest: str
    jobset: Field  # Its spec.
    settings_digest: str = ""


def read_runtime(obj: Field) -> Runtime:
    spec = obj["spec"]
    ml_policy = spec["mlPolicy"]
    roles = [_sized(each, ml_policy) for each in read_replicated_jobs(spec["template", "spec"])]

    is_mpi = bool(ml_policy["mpi"])
    sized = (
        i for i, s in enumerate(roles) if (s.name == NODE if is_mpi else step_of(s) == TRAINER_STEP)
    )
    if (main := next(sized, None)) is not None:
        roles[main] = replace(roles[main], is_main=True)
    launcher_is_node = ml_policy["mpi", "runLauncherAsNode"].flag()
    gang_policy = spec["podGroupPolicy"]
    flags = [bool(ml_policy), is_mpi, launcher_is_node, sorted(gang_policy.entries())]
    metadata = read_metadata(spec["template", "metadata"])
    return Runtime(
        tuple(roles),
        metadata,
        gang_policy,
        ml_policy,
        launcher_is_node,
        _digest(roles, flags),
        spec["template", "spec"],
        _settings_digest(roles, metadata, gang_policy),
    )


def step_of(role: Role) -> str:
    """Return trainer, dataset-initializer, model-initializer or nothing."""
    return role.at["template", "metadata", "labels", STEP_LABEL].text()


def _sized(role: Role, ml_policy: Field) -> Role:
    step = step_of(role)
    count = (
        ml_policy["numNodes"].integer(1) if step == TRAINER_STEP and ml_policy else role.parallelism
    )
    # Trainer leaves a 0 out of the JobSet, whose CRD then makes it 1.
    replicas = 1 if step in _SINGLE_REPLICA_STEPS else max(role.replicas, 1)
    if step == TRAINER_STEP and any(ml_policy[name] for name in _WITH_RENDEZVOUS):
        role = replace(
            role, pod=replace(role.pod, containers=tuple(map(_with_port, role.pod.containers)))
        )
    return replace(role, replicas=replicas, parallelism=max(count, 1))


def _with_port(container: Container) -> Container:
    """Trainer adds a port with no name. That replaces the first of its number, or with no name."""
    if container.name != NODE or container.is_init:
        return container
    ports, ours = list(container.ports), Port(container.at, "", _RENDEZVOUS_PORT, 0)
    replaced = (
        i for i, port in enumerate(ports) if not port.name or port.container == ours.container
    )
    index = next(replaced, len(ports))
    return replace(container, ports=(*ports[:index], ours, *ports[index + 1 :]))


def _digest(roles: Sequence[Role], flags: list[object]) -> str:
    """Hash what decides a job's totals, by value.

    So a new image is no change, and a manifest, a stored object and a snapshot all agree.
    """

    def values(amounts: Amounts) -> list[tuple[str, int]]:
        return sorted((name, each.quantity.nanos) for name, each in amounts.items())

    facts = [
        [
            (role.name, step_of(role), role.replicas, role.parallelism),
            (role.scheduler_name.text(), role.pod.runtime_class.text()),
            [(wait.role, wait.until) for wait in role.waits],
            [(each.name, each.is_init, each.is_sidecar) for each in role.pod.containers],
            [(values(block.requests), values(block.limits)) for block in role.pod.blocks()],
            render(read_resources(role.pod.overhead)),
        ]
        for role in roles
    ]
    return _hashed([flags, facts])


def _settings_digest(roles: Sequence[Role], metadata: Metadata, gang_policy: Field) -> str:
    """Hash the places that can hold a queue, a level, a priority, a claim or a share of a GPU."""
    places = [metadata, *(each for r in roles for each in (r.replica_metadata, r.pod_metadata))]
    keys = [
        (index, key, at.text())
        for index, side in enumerate(side for place in places for side in place.sides)
        for key, at in sorted(side.items())
        if key != STEP_LABEL
    ]
    claims = [
        (role.name, each.text_at("resourceClaimName"), each.text_at("resourceClaimTemplateName"))
        for role in roles
        for each in role.pod.setting("resourceClaims").each()
    ]
    classes = [(role.name, name) for role in roles if (name := role.priority_class.text())]
    level = gang_policy["volcano", "networkTopology"].entries()
    facts = [*keys, *claims, *classes, *sorted((key, str(at.value)) for key, at in level.items())]
    return _hashed(facts) if facts else ""


def _hashed(facts: object) -> str:
    return "sha256:" + sha256(encode(facts).encode()).hexdigest()[:16]
