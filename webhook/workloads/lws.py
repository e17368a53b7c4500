"""LeaderWorkerSet. Each of its groups is a gang, and they are alike, so one stands for all."""

from collections.abc import Iterable, Iterator

from webhook.contracts import Adapter, Context, Operator, Scope, SpecSchema, check
from webhook.kube.fields import EMPTY, Field
from webhook.kube.kinds import Kind, SizeField, whole
from webhook.kube.pod_fields import KEPT_OF_TEMPLATE
from webhook.model.finding import Problem
from webhook.model.gang import Metadata
from webhook.model.needs import Spacing
from webhook.model.wiring import Given, Wiring
from webhook.model.workload import (
    EACH_ROLE,
    Role,
    Wait,
    Workload,
    read_role,
)
from webhook.planning.gangs import workload_of
from webhook.rules.structure import CONTROLLER_REFUSES, NAME_TOO_LONG
from webhook.rules.values import Count
from webhook.schemas import vocabulary as v
from webhook.structs import Part, replace

LEADER_WORKER_SET = Kind(
    "leaderworkerset.x-k8s.io",
    ("v1",),
    "LeaderWorkerSet",
    "leaderworkersets",
    namespaced=True,
    size_fields=lambda _: [SizeField(("spec", "leaderWorkerTemplate", "size"))],
    snapshot_spec={
        **whole("replicas startupPolicy"),
        "leaderWorkerTemplate": {
            **whole("size subGroupPolicy"),
            **dict.fromkeys(("leaderTemplate", "workerTemplate"), KEPT_OF_TEMPLATE),
        },
    },
)
_SPEC = v.growing(
    "networkConfig rolloutStrategy",
    replicas=v.INTEGER,
    startupPolicy=v.one_of("LeaderCreated", "LeaderReady"),
    leaderWorkerTemplate=v.Required(
        v.growing(
            "persistentVolumeClaimRetentionPolicy restartPolicy volumeClaimTemplates",
            size=v.INTEGER,
            leaderTemplate=v.POD_TEMPLATE,
            workerTemplate=v.Required(v.POD_TEMPLATE),
            subGroupPolicy=v.growing(subGroupSize=v.INTEGER, subGroupPolicyType=v.STRING),
        )
    ),
)
_LONGEST_SET_NAME = 52
_NAME_LABEL = "leaderworkerset.sigs.k8s.io/name"
EXCLUSIVE_TOPOLOGY = "leaderworkerset.sigs.k8s.io/exclusive-topology"


class LeaderGroup(Part, frozen=True):
    """One group. With no leaderTemplate, both roles have the worker's template."""

    obj: Field
    leader: Role
    worker: Role

    @property
    def size(self) -> int:
        return self.leader.pods + self.worker.pods

    @property
    def template(self) -> Field:
        return self.obj["spec", "leaderWorkerTemplate"]

    @property
    def leader_starts_first(self) -> bool:
        return self.obj["spec", "startupPolicy"].text() == "LeaderReady"

    @property
    def in_start_order(self) -> tuple[Role, ...]:
        """The workers may come late, but the group is of no use until there is room for them."""
        wait = Wait(self.leader.name, "Ready", self.obj["spec", "startupPolicy"])
        worker = replace(self.worker, waits=(wait,) if self.leader_starts_first else ())
        return (self.leader, worker) if worker.pods else (self.leader,)

    def annotation(self, key: str) -> Field:
        return self.obj["metadata", "annotations", key]


def _roles(template: Field) -> list[Role]:
    """Return a role for each template, so that none is written on twice."""

    def role(name: str, at: Field, pods: int) -> Role:
        return read_role(name, at, at["spec"], at["metadata"], pods)

    size = max(template["size"].integer(1), 1)
    if not template["leaderTemplate"]:
        return [replace(role("worker", template["workerTemplate"], size), is_main=True)]
    leader = role("leader", template["leaderTemplate"], 1)
    worker = role("worker", template["workerTemplate"], size - 1)
    return [leader, replace(worker, is_main=True)] if worker.pods else [leader]


def with_roles(obj: Field, roles: Iterable[Role], context: Context) -> Workload:
    """Start the workload, with what the controller gives the pods of these roles."""
    key = obj["metadata", "annotations", EXCLUSIVE_TOPOLOGY].text()
    exclusive = Spacing("affinity", key, selector="the group") if key else None
    roles = (replace(role, exclusive=exclusive) for role in roles)
    size_at = obj["spec", "leaderWorkerTemplate", "size"]
    return workload_of(LEADER_WORKER_SET, obj, roles, size_at, context, (_NAME_LABEL,))


def _wiring(group: LeaderGroup) -> Wiring:
    """The pods are those of StatefulSets, and each worker is given its leader's DNS name."""
    claims, size = group.template["volumeClaimTemplates"].each(), group.template["size"]
    return Wiring(
        volumes={EACH_ROLE: [each["metadata", "name"].text() for each in claims]},
        restart_policies={EACH_ROLE: ("", "Always")},
        needs_dns=(group.worker.name,),
        variables={"LWS_GROUP_SIZE": Given(str(group.size), size, "size")},
    )


def read_lws(obj: Field, context: Context) -> Workload:
    template = obj["spec", "leaderWorkerTemplate"]
    workload = with_roles(obj, _roles(template), context)
    first, last = workload.roles[0], workload.roles[-1]
    workers = sum(role.pods for role in workload.roles) - 1
    group = LeaderGroup(
        obj,
        replace(first, name="leader", parallelism=1, is_main=False),
        replace(last, name="worker", parallelism=workers),
    )
    if not workers:  # A scheduler may read the worker's annotations even so.
        written = template["workerTemplate", "metadata", "annotations"].entries()
        group = replace(group, worker=replace(group.worker, pod_metadata=Metadata(EMPTY, written)))
    return replace(
        workload,
        copies=obj["spec", "replicas"].integer(1),
        parts=(
            group,
            Count(template["size"], 1),
            Count(obj["spec", "replicas"], 0),
            _wiring(group),
        ),
    )


@check(CONTROLLER_REFUSES, LeaderGroup)
def stateful_sets_invalid(group: LeaderGroup, _: Context) -> Iterator[Problem]:
    for role in group.in_start_order:
        if at := role.spec["activeDeadlineSeconds"]:
            message = "Kubernetes refuses activeDeadlineSeconds in the StatefulSets that LWS makes"
            yield Problem(at, message, "Remove it.")


@check(NAME_TOO_LONG, LeaderGroup)
def name_too_long(group: LeaderGroup, _: Context) -> Iterator[Problem]:
    """Each pod gets a label of its StatefulSet's name and a hash. A few hashes are shorter."""
    last = max(group.obj["spec", "replicas"].integer(1) - 1, 0)
    longest = _LONGEST_SET_NAME - (len(f"-{last}") if group.worker.pods else 0)
    if len((at := group.obj["metadata", "name"]).text()) > longest:
        message = f"the name has {len(at.text())} characters, too many for its pods' labels"
        hint = f"Use at most {longest} characters."
        yield Problem(at, message, hint, certain=False, effect="pods-refused")


LWS = Operator(
    name="lws",
    kinds=(LEADER_WORKER_SET,),
    adapters=(
        Adapter(
            LEADER_WORKER_SET,
            SpecSchema(_SPEC),
            read_lws,
            # Its controller makes them of DisaggregatedSets, which nobody has reviewed.
            scope=Scope(of_controllers="skipped-on-update"),
            pod_label=_NAME_LABEL,
        ),
    ),
    checks=(stateful_sets_invalid, name_too_long),
    controller_users=("system:serviceaccount:lws-system:lws-controller-manager",),
)
