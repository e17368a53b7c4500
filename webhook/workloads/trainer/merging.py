"""Merging a TrainJob with its runtime into the JobSet that will really exist."""

from collections import defaultdict

from webhook.contracts import Context
from webhook.kube.fields import ABSENT, Field
from webhook.kube.kinds import Kind, eventual_name
from webhook.kube.pods import Container, Pod, Requirements, read_requirements
from webhook.kube.selectors import ANY_NODE
from webhook.model.gang import NO_METADATA, read_metadata
from webhook.model.workload import Role, Workload, read_role, runs_elsewhere
from webhook.planning.gangs import admitted_role
from webhook.rules.launch.outline import unread
from webhook.rules.values import Count, ResourceList
from webhook.structs import Part, replace
from webhook.workloads.jobset.reading import JobSet, in_jobset, made_claims
from webhook.workloads.trainer.kinds import (
    CLUSTER_RUNTIME,
    GROUP,
    RUNTIME,
    SNAPSHOTS,
    TRAIN_JOB,
    Version,
    trainer_version,
)
from webhook.workloads.trainer.overrides import (
    Override,
    injected_metadata,
    overridden,
    read_overrides,
)
from webhook.workloads.trainer.program import read_program
from webhook.workloads.trainer.runtime import (
    NODE,
    STEP_LABEL,
    TRAINER_STEP,
    Runtime,
    read_runtime,
    step_of,
)
from webhook.workloads.trainer.wiring import trainer_wiring

_RUNTIME_KINDS = {(GROUP, kind.name): kind for kind in (RUNTIME, CLUSTER_RUNTIME)}
_NO_RUNTIME = "the job's runtime is not known"
_GUESSED_JOB = Field({"template": {"metadata": {"labels": {STEP_LABEL: TRAINER_STEP}}}})
_GUESSED_ROLE = replace(
    read_role(NODE, _GUESSED_JOB, ABSENT, ABSENT, 1),
    pod=Pod((Container(NODE, Requirements()),), complete=False),
    node_filter=ANY_NODE,
    is_main=True,
)
# What stands in for a runtime that we do not have.
_GUESSED_RUNTIME = Runtime((_GUESSED_ROLE,), NO_METADATA, ABSENT, Field({}), False, "", ABSENT)


class Merged(Part, frozen=True):
    """A TrainJob, and how it came by its roles."""

    job: Workload
    runtime_kind: Kind | None  # None: the reference is to something that Trainer has not.
    overrides: list[Override]
    resized: tuple[str, ...]  # The roles that resourcesPerNode reaches.


def read_train_job(obj: Field, context: Context, *, with_ours: bool = True) -> Workload:
    ref, trainer = obj["spec", "runtimeRef"], obj["spec", "trainer"]
    kind = _RUNTIME_KINDS.get((ref["apiGroup"].text(GROUP), ref["kind"].text(CLUSTER_RUNTIME.name)))
    name = ref["name"].text()
    stored = context.cluster.find(kind, name, context.namespace) if kind and name else None
    runtime = stored.read(read_runtime) if stored else _GUESSED_RUNTIME
    version = trainer_version(obj, context)
    overlays, overrides = read_overrides(obj, version, with_ours=with_ours)

    block = trainer["resourcesPerNode"]
    roles, resized = _roles(runtime, trainer, resources_per_node(obj), overrides, version)

    child_metadata = runtime.child_metadata
    for overlay in (each for each in overlays if any(each.sides)):
        child_metadata = child_metadata.overlaid(overlay)
    name = eventual_name(obj)
    job = Workload(
        TRAIN_JOB,
        obj,
        name,
        context.namespace,
        read_metadata(obj["metadata"]),
        tuple(admitted_role(in_jobset(role, name, child_metadata), context) for role in roles),
        size_at=trainer["numNodes"],
        runs_elsewhere=runs_elsewhere(obj["spec"]),
        is_gang_by_kind=True,
        made_claims=made_claims(runtime.jobset, name),
        link=ref["name"].path,
        child_metadata=child_metadata,
        template_digest=runtime.digest,
        settings_digest=runtime.settings_digest,
        keeps_template=version >= SNAPSHOTS,
        unknown_reason="" if stored else _NO_RUNTIME,
        injected=injected_metadata(obj, version),
    )
    # Where no pod gets them, Trainer must still be able to decode them.
    unused = [] if resized else [ResourceList(block[key]) for key in ("requests", "limits")]
    merged = Merged(job, kind, overrides, tuple(resized))
    program = stored.read(read_program) if stored else ABSENT
    if job.keeps_template and context.request.old_object is not None:
        # The job runs the command that its runtime once had, and no digest says if that changed.
        program = replace(program, value=unread(program.mapping()))
    return _as_jobset(job, runtime, program, merged, *_counts(trainer, runtime), *unused)


def roles_in(version: Version, job: Workload, context: Context) -> tuple[Role, ...]:
    """Return the job's roles as another release of Trainer would size them."""
    trainer, overrides = job.obj["spec", "trainer"], job.part(Merged).overrides
    roles, _ = _roles(job.part(Runtime), trainer, resources_per_node(job.obj), overrides, version)
    return tuple(admitted_role(role, context) for role in roles)


def resources_per_node(job: Field) -> Requirements | None:
    block = job["spec", "trainer", "resourcesPerNode"]
    return read_requirements(block) if block["requests"] or block["limits"] else None


def _roles(
    runtime: Runtime,
    trainer: Field,
    resources: Requirements | None,
    overrides: list[Override],
    version: Version,
) -> tuple[list[Role], list[str]]:
    """Return the job's roles, and the names of those that resourcesPerNode reaches."""
    nodes = trainer["numNodes"].integer()
    roles, resized, by_target = [], [], defaultdict(list)
    for override in overrides:
        by_target[override.target.text()].append(override)
    for role in runtime.roles:
        count, pod = role.parallelism, role.pod
        if role.is_main and nodes is not None:
            count = max(nodes - 1, 1) if runtime.launcher_is_node else max(nodes, 0)
        if resources and _takes_resources(role, runtime, version):
            pod = _resized(pod, resources, version)
            resized.append(role.name)
        if (image := trainer.text_at("image")) and step_of(role) == TRAINER_STEP:
            pod = _with_image(pod, image)
        role = replace(role, parallelism=count, pod=pod)
        for override in by_target[role.name]:
            role = overridden(role, override)
        roles.append(role)
    return roles, resized


def read_template(obj: Field, context: Context) -> Workload:
    """Read a runtime as the job that a TrainJob with no fields of its own would be."""
    runtime = read_runtime(obj)
    template = Workload(
        TRAIN_JOB,
        obj,
        "",
        context.namespace,
        NO_METADATA,
        tuple(admitted_role(role, context) for role in runtime.roles),
        size_at=runtime.ml_policy["numNodes"] or obj["spec", "template"],
        is_gang_by_kind=True,
        link=("spec",),
        child_metadata=runtime.child_metadata,
        is_template=True,
    )
    return _as_jobset(template, runtime, ABSENT, *_counts(ABSENT, runtime))


def _as_jobset(workload: Workload, runtime: Runtime, program: Field, *parts: Part) -> Workload:
    """Add the runtime, and the JobSet that Trainer will make of the two."""
    jobset = JobSet(workload, workload.child_metadata)
    wiring = trainer_wiring(workload, runtime, program)
    return replace(workload, parts=(*parts, runtime, jobset, wiring))


def _counts(trainer: Field, runtime: Runtime) -> list[Count]:
    """Return the job's numbers, or those of the runtime that it does not replace."""
    policy = runtime.ml_policy
    frameworks = (policy[name, "numProcPerNode"] for name in ("torch", "mpi", "flux"))
    processes = trainer["numProcPerNode"] or next(
        filter(None, frameworks), trainer["numProcPerNode"]
    )
    if isinstance(processes.value, str):  # Up to 2.1 it may be auto, cpu, gpu or a number as text.
        digits = processes.value.removeprefix("-")
        is_number = digits.isascii() and digits.isdigit() and len(digits) < 10
        processes = Field(
            int(processes.value) if is_number else None, processes.path, processes.origin
        )
    has_trainer = any(step_of(role) == TRAINER_STEP for role in runtime.roles)
    nodes = trainer["numNodes"] or (policy if has_trainer else trainer)["numNodes"]
    return [Count(nodes, 1), Count(processes, 1)]


def _takes_resources(role: Role, runtime: Runtime, version: Version) -> bool:
    is_target = step_of(role) == TRAINER_STEP or (runtime.launcher_is_node and role.name == NODE)
    has_container = any(each.name == NODE and not each.is_init for each in role.pod.containers)
    return is_target and has_container and (version < SNAPSHOTS or bool(runtime.ml_policy))


def _with_image(pod: Pod, image: str) -> Pod:
    containers = (
        replace(each, image=image) if each.name == NODE and not each.is_init else each
        for each in pod.containers
    )
    return replace(pod, containers=tuple(containers))


def _resized(pod: Pod, given: Requirements, version: Version) -> Pod:
    def resources(own: Requirements) -> Requirements:
        if version < SNAPSHOTS or not (own.requests or own.limits or own.unusable):
            return given
        replaced = {
            stated.at.path[-2:]
            for side in (given.requests, given.limits)
            for stated in side.values()
        }
        kept = tuple(at for at in own.unusable if at.path[-2:] not in replaced)
        return Requirements(
            {**own.requests, **given.requests},
            {**own.limits, **given.limits},
            given.unusable + kept,
        )

    containers = (
        replace(each, resources=resources(each.resources))
        if each.name == NODE and not each.is_init
        else each
        for each in pod.containers
    )
    return replace(pod, containers=tuple(containers))
