"""Reading a JobSet's `spec` into roles."""

from webhook.kube.fields import ABSENT, Field
from webhook.model.gang import Metadata, read_metadata
from webhook.model.needs import Spacing
from webhook.model.workload import Role, Wait, Workload, read_role
from webhook.structs import Part, replace
from webhook.workloads.job.reading import JOB_NAME_LABELS

_PREFIX = "jobset.sigs.k8s.io"
_EXCLUSIVE = f"alpha.{_PREFIX}/exclusive-topology"
_NODE_SELECTOR_STRATEGY = f"alpha.{_PREFIX}/node-selector"


class JobSet(Part, frozen=True):
    """A JobSet that exists, or that a controller is about to make."""

    workload: Workload
    metadata: Metadata


def read_replicated_jobs(spec: Field) -> list[Role]:
    in_order = spec["startupPolicy", "startupPolicyOrder"]
    roles: list[Role] = []
    for item in spec["replicatedJobs"].each():
        job = item["template"]
        pod, parallelism = job["spec", "template"], job["spec", "parallelism"].integer(1)
        waits = [
            Wait(at["name"].text(), at["status"].text(), at) for at in item["dependsOn"].each()
        ]
        if roles and in_order.text() == "InOrder":
            waits.append(Wait(roles[-1].name, "Ready", in_order))
        role = read_role(item["name"].text(), item, pod["spec"], pod["metadata"], parallelism)
        roles.append(
            replace(
                role,
                replicas=item["replicas"].integer(1),
                replica_metadata=read_metadata(job["metadata"]),
                waits=tuple(waits),
            )
        )
    return roles


def job_spec_of(role: Role) -> Field:
    return role.at["template", "spec"]


def is_indexed(role: Role) -> bool:
    return role.at["template", "spec", "completionMode"].text("Indexed") == "Indexed"


def exclusive_topology(role: Role, of_jobset: Metadata) -> Field:
    """Find the label whose domains JobSet's pod webhook gives to one Job each."""
    metadata = of_jobset.overlaid(role.replica_metadata)
    return (
        ABSENT if metadata.annotation(_NODE_SELECTOR_STRATEGY) else metadata.annotation(_EXCLUSIVE)
    )


def in_jobset(role: Role, name: str, of_jobset: Metadata) -> Role:
    """Add what the controller gives the role's pods."""
    labels = {f"{_PREFIX}/jobset-name": name, f"{_PREFIX}/replicatedjob-name": role.name}
    if role.replicas == 1:
        labels |= dict.fromkeys(JOB_NAME_LABELS, f"{name}-{role.name}-0")
    key = exclusive_topology(role, of_jobset).text()
    exclusive = Spacing("exclusive", key, max(role.parallelism, 1)) if key else None
    return replace(role, added_labels=labels, exclusive=exclusive)


def made_claims(spec: Field, name: str) -> frozenset[str]:
    templates = (
        each for policy in spec["volumeClaimPolicies"].each() for each in policy["templates"].each()
    )
    return frozenset(f"{each['metadata', 'name'].text()}-{name}" for each in templates)
