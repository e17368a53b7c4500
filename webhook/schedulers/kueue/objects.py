"""Reading Kueue's objects, and following a job's label through them to flavors and levels."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from webhook.cluster.state import Lookups
from webhook.kube.fields import Field, Malformed
from webhook.kube.kinds import Kind
from webhook.kube.nodes import HOSTNAME
from webhook.kube.quantity import QuantityError, parse_quantity
from webhook.kube.selectors import (
    Selector,
    Taint,
    Toleration,
    read_label_selector,
    read_taints,
    read_tolerations,
)
from webhook.schedulers.kueue.kinds import (
    ADMISSION_CHECK,
    CLUSTER_QUEUE,
    FLAVOR,
    LOCAL_QUEUE,
    TOPOLOGY,
)
from webhook.structs import Struct, replace

T = TypeVar("T")
Slot = tuple[str, str]  # A flavor and a resource: what Kueue keeps a quota for.


class Quota(Struct, frozen=True):
    """In nano-units. None is no limit."""

    nominal: int = 0
    borrowing_limit: int | None = None
    lending_limit: int | None = None


class ResourceGroup(Struct, frozen=True):
    """A pod set takes all of these resources from one of these flavors."""

    resources: frozenset[str]
    flavors: tuple[str, ...]


class QuotaOwner(Struct, frozen=True):
    """A ClusterQueue or a Cohort."""

    name: str
    cohort: str = ""  # The one that it is in.
    quotas: Mapping[Slot, Quota] = {}
    groups: tuple[ResourceGroup, ...] = ()
    namespaces: Selector | None = None  # None selects no namespace.
    is_stopped: bool = False
    checks: tuple[str, ...] = ()  # The names of its AdmissionChecks.
    avoids_borrowing: bool = False  # It passes over a flavor in which the job would borrow.
    inactive_because: str | None = None  # The reason in its status. None: it is active.


class LocalQueue(Struct, frozen=True):
    name: str
    cluster_queue: str
    is_stopped: bool


class Flavor(Struct, frozen=True):
    name: str
    labels: Mapping[str, str] = {}
    taints: tuple[Taint, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    topology: str = ""
    levels: tuple[str, ...] | None = None  # Node labels, widest first. None: not known.
    is_known: bool = True

    @property
    def picks_nodes(self) -> bool:
        """With a wider lowest level, Kueue picks only domains, and looks at no single node."""
        return bool(self.levels and self.levels[-1] == HOSTNAME)


def _is_stopped(spec: Field) -> bool:
    return spec["stopPolicy"].text() in ("Hold", "HoldAndDrain")


def _nanos(at: Field) -> int | None:
    """It is negative only in `waiting`, which takes off what is in use."""
    try:
        return parse_quantity(at.value).nanos if at else None
    except QuantityError:
        raise Malformed(at, "a quantity") from None


def read_quota_owner(obj: Field) -> QuotaOwner:
    spec = obj["spec"]
    groups = spec["resourceGroups"].each()
    quotas = {
        (flavor["name"].text(), resource["name"].text()): Quota(
            _nanos(resource["nominalQuota"]) or 0,
            _nanos(resource["borrowingLimit"]),
            _nanos(resource["lendingLimit"]),
        )
        for group in groups
        for flavor in group["flavors"].each()
        for resource in flavor["resources"].each()
    }
    return QuotaOwner(
        obj["metadata", "name"].text(),
        (spec["cohortName"] or spec["cohort"] or spec["parentName"]).text(),
        quotas,
        tuple(
            ResourceGroup(
                frozenset(group["coveredResources"].texts()),
                tuple(flavor["name"].text() for flavor in group["flavors"].each()),
            )
            for group in groups
        ),
        read_label_selector(spec["namespaceSelector"]) if spec["namespaceSelector"] else None,
        _is_stopped(spec),
        spec["admissionChecks"].texts()  # This is v1beta1's older form.
        + tuple(
            at["name"].text() for at in spec["admissionChecksStrategy", "admissionChecks"].each()
        ),
        spec["flavorFungibility", "whenCanBorrow"].text() == "TryNextFlavor",
        _inactive_because(obj),
    )


def read_local_queue(obj: Field) -> LocalQueue:
    spec = obj["spec"]
    return LocalQueue(
        obj["metadata", "name"].text(), spec["clusterQueue"].text(), _is_stopped(spec)
    )


def read_levels(obj: Field) -> tuple[str, ...]:
    return tuple(level["nodeLabel"].text() for level in obj["spec", "levels"].each())


def _inactive_because(obj: Field) -> str | None:
    active = (at for at in obj["status", "conditions"].each() if at["type"].value == "Active")
    return next((at["reason"].text() for at in active if at["status"].value != "True"), None)


def _is_inactive(check: Field) -> bool:
    return _inactive_because(check) is not None


def _read_flavor(obj: Field) -> Flavor:
    spec = obj["spec"]
    topology = spec["topologyName"].text()
    return Flavor(
        obj["metadata", "name"].text(),
        spec["nodeLabels"].strings(),
        tuple(read_taints(spec["nodeTaints"])),
        read_tolerations(spec["tolerations"]),
        topology,
        None if topology else (),
    )


class Route(Struct, frozen=True):
    """Where a queue name leads, as far as that is known."""

    local: LocalQueue | None = None
    queue: QuotaOwner | None = None
    flavors: Mapping[str, Flavor] = {}
    missing: tuple[tuple[Kind, str], ...] = ()  # Named on the way, and known not to exist.
    inactive_checks: tuple[str, ...] = ()

    @property
    def is_known(self) -> bool:
        return self.queue is not None and all(f.levels is not None for f in self.flavors.values())

    @property
    def groups(self) -> tuple[ResourceGroup, ...]:
        return self.queue.groups if self.queue else ()

    @property
    def always_places(self) -> bool:
        """With a topology in every flavor, Kueue picks nodes even for pods that ask for none."""
        return bool(self.flavors) and all(flavor.topology for flavor in self.flavors.values())


def route_of(name: str, namespace: str, cluster: Lookups) -> Route:
    missing: list[tuple[Kind, str]] = []

    def follow(kind: Kind, name: str, reader: Callable[[Field], T]) -> T | None:
        stored = cluster.find(kind, name, namespace) if name else None
        if stored is None and cluster[kind].complete:
            missing.append((kind, name))
        return stored.read_if_sound(reader) if stored else None

    def flavor(name: str) -> Flavor:
        found = follow(FLAVOR, name, _read_flavor) or Flavor(name, is_known=False)
        if not found.topology:
            return found
        return replace(found, levels=follow(TOPOLOGY, found.topology, read_levels))

    local = follow(LOCAL_QUEUE, name, read_local_queue)
    queue = follow(CLUSTER_QUEUE, local.cluster_queue, read_quota_owner) if local else None
    groups = queue.groups if queue else ()
    flavors = {name: flavor(name) for group in groups for name in group.flavors}
    checks = queue.checks if queue else ()
    inactive = tuple(name for name in checks if follow(ADMISSION_CHECK, name, _is_inactive))
    return Route(local, queue, flavors, tuple(dict.fromkeys(missing)), inactive)
