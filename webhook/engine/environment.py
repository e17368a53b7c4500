"""What objects are reviewed against, and how it is built from plain Kubernetes objects."""

from collections.abc import Iterable, Iterator
from datetime import date

from webhook.capacity.budget import Budget
from webhook.cluster.state import ClusterState, Lookups
from webhook.contracts import Context, Registry
from webhook.definitions.schema import GANG_KIND, OWN_KINDS
from webhook.kube.fields import Field, Json, Malformed
from webhook.kube.kinds import Kind, Ref, group_and_kind, ref_of
from webhook.model.request import Request, Settings
from webhook.policy.loading import load_policies
from webhook.policy.matching import UNCOVERED, coverage_of
from webhook.policy.model import Policy
from webhook.policy.schema import GANG_POLICY
from webhook.registry import BUILT_IN, registry_in
from webhook.rules.matching import matched
from webhook.structs import Struct, field, replace


class Environment(Struct, frozen=True):
    """What an object is reviewed against."""

    cluster: ClusterState = field(default_factory=ClusterState)
    policies: tuple[Policy, ...] = ()
    settings: Settings = field(default_factory=Settings)
    # Where some of `cluster` is only the last good copy, this is the part that is known to be
    # current. Completion and limits use the copy, and the other rules rest on this alone.
    current: ClusterState | None = None
    registry: Registry = BUILT_IN

    def with_cluster(self, cluster: ClusterState) -> "Environment":
        """Return the environment of another state, whose GangKinds may be others."""
        is_same = cluster[GANG_KIND] is self.cluster[GANG_KIND]
        return replace(
            self, cluster=cluster, registry=self.registry if is_same else registry_in(cluster)
        )


def listed_kind(obj: object, registry: Registry = BUILT_IN) -> Kind | None:
    """Return the kind of a typed list's items, such as Queue for a QueueList."""
    group, name = group_and_kind(obj)
    return registry.kinds.get((group, name.removesuffix("List"))) if name.endswith("List") else None


def is_list(obj: Json) -> bool:
    """Other kinds may have a name that ends in List, too."""
    if obj.get("kind") == "List" or listed_kind(obj):
        return True
    return group_and_kind(obj)[1].endswith("List") and isinstance(obj.get("items"), list)


def items_of(obj: Json) -> Iterator[Json]:
    """The API server leaves apiVersion and kind off the items of its own typed lists."""
    name = obj["kind"].removesuffix("List")
    implied = {"apiVersion": obj["apiVersion"], "kind": name} if name else {}
    for item in items if isinstance(items := obj.get("items"), list) else ():
        if isinstance(item, dict):
            yield item if "kind" in item else {**implied, **item}


def state_of(
    objects: Iterable[Json], namespace: str = "default", registry: Registry = BUILT_IN
) -> ClusterState:
    """A kind is known once there is an object of it, or a typed list, which may be empty."""
    objects = list(objects)
    state = _state_of(objects, namespace, registry)
    if not state[GANG_KIND].objects:
        return state
    return _state_of(objects, namespace, registry_in(state))  # Now it knows their kinds too.


def _state_of(objects: list[Json], namespace: str, registry: Registry) -> ClusterState:
    found: dict[Ref, Json] = {}
    known: set[Kind] = set()
    pending = objects[::-1]
    while pending:
        obj = pending.pop()
        if kind := registry.kind_of(obj):
            found[ref_of(kind, obj, namespace)] = obj
            known.add(kind)
        elif is_list(obj):
            known.update(filter(None, [listed_kind(obj, registry)]))
            pending += list(items_of(obj))[::-1]
    return ClusterState().with_objects(found).knowing(known)


def policies_in(state: ClusterState, previous: Iterable[Policy] = ()) -> tuple[Policy, ...]:
    return load_policies(state[GANG_POLICY].objects.values(), BUILT_IN.rules, previous)


def environment_of(
    objects: Iterable[Json] = (), *, namespace: str = "default", settings: Settings | None = None
) -> Environment:
    """Build the cluster that these objects describe, with its GangPolicies and GangKinds."""
    state = state_of(objects, namespace)
    return Environment(
        state, policies_in(state), settings or Settings(), registry=registry_in(state)
    )


def context_of(request: Request, environment: Environment, today: date) -> Context:
    handler, cluster = (
        environment.registry.handler_for(request.object),
        Lookups(environment.cluster),
    )
    namespace, policies = request.namespace, environment.policies
    if handler:
        namespace = ref_of(handler.kind, request.object, namespace).namespace
    if handler and handler.kind in OWN_KINDS:  # No policy can relax the checks on these.
        policies = ()
    try:
        coverage = coverage_of(Field(request.object), namespace, policies, cluster, today, request)
    except Malformed:  # The API server refuses such metadata before it calls a webhook.
        coverage = UNCOVERED
    context = Context(
        request,
        namespace,
        cluster,
        environment.settings,
        policies,
        coverage,
        today,
        environment.registry,
        Budget(),
    )
    return matched(context, Field(request.object))
