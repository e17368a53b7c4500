"""The kinds of Dynamic Resource Allocation, and reading them."""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import orjson

from webhook.cluster.indexes import index
from webhook.cluster.state import Collection
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import Kind, Mask, keeping
from webhook.kube.selectors import NodeTerm, read_node_terms
from webhook.model.needs import DeviceChoice, DeviceRequest
from webhook.structs import Struct, field

_GROUP = "resource.k8s.io"
# Before Kubernetes 1.34 only the betas are served. In v1beta1, a device has its fields under
# `basic`, and a request has no `exactly`.
_VERSIONS = ("v1", "v1beta2", "v1beta1")
# These differ on every device, and would be most of the cache. A selector on one may match.
UNKEPT_ATTRIBUTES = ("uuid", "parentUUID", "pciBusID", "pcieBusID", "serial")
MOST_DEVICES = 32  # That one claim can hold.
CHANNEL_CLASS = "compute-domain-default-channel.nvidia.com"


@lru_cache(maxsize=4096)
def _shared(encoded: bytes) -> Json:
    """Thousands of devices have the same attributes, and so can share one copy."""
    attributes: Json = orjson.loads(encoded)
    return attributes


def _trim_values(values: Any) -> Any:
    kept = {k: v for k, v in values.items() if k.rpartition("/")[2] not in UNKEPT_ATTRIBUTES}
    return _shared(orjson.dumps(kept))


_REACH: Mask = dict.fromkeys(("nodeName", "nodeSelector", "allNodes"), True)
_DEVICE: Mask = {
    **_REACH,
    **dict.fromkeys(("attributes", "capacity"), _trim_values),
    **dict.fromkeys(("name", "allowMultipleAllocations", "taints"), True),
    "consumesCounters": {"counterSet": True},
}
_CLAIM: Mask = {"devices": {"requests": True, "constraints": True}}
DEVICE_CLASS = Kind(
    _GROUP,
    _VERSIONS,
    "DeviceClass",
    "deviceclasses",
    trim=keeping(spec={"selectors": True, "extendedResourceName": True}),
    is_optional=True,
)
SLICE = Kind(
    _GROUP,
    _VERSIONS,
    "ResourceSlice",
    "resourceslices",
    trim=keeping(
        spec={**_REACH, "driver": True, "pool": True, "devices": {**_DEVICE, "basic": _DEVICE}}
    ),
)
CLAIM_TEMPLATE = Kind(
    _GROUP,
    _VERSIONS,
    "ResourceClaimTemplate",
    "resourceclaimtemplates",
    True,
    keeping(spec={"spec": _CLAIM}),
    named_by=("resourceClaimTemplateName",),
)
CLAIM = Kind(
    _GROUP,
    _VERSIONS,
    "ResourceClaim",
    "resourceclaims",
    True,
    keeping(spec=_CLAIM),
    named_by=("resourceClaimName",),
)
COMPUTE_DOMAIN = Kind(
    "resource.nvidia.com",
    ("v1beta1",),
    "ComputeDomain",
    "computedomains",
    True,
    keeping(spec={"channel": {"resourceClaimTemplate": True}}),
    is_optional=True,
)
CLAIM_KINDS = (CLAIM_TEMPLATE, CLAIM)
KINDS = (DEVICE_CLASS, SLICE, CLAIM_TEMPLATE, CLAIM, COMPUTE_DOMAIN)


def _selectors(parent: Field) -> tuple[str, ...]:
    return tuple(each["cel", "expression"].text() for each in parent["selectors"].each())


class DeviceClass(Struct, frozen=True):
    selectors: tuple[str, ...]
    extended_name: str


def _read_class(obj: Field) -> DeviceClass:
    return DeviceClass(_selectors(obj["spec"]), obj["spec", "extendedResourceName"].text())


@index()
def classes_in(classes: Collection) -> Mapping[str, DeviceClass]:
    return {ref.name: each for ref, each in classes.read_all(_read_class)[0]}


class Claim(Struct, frozen=True):
    requests: tuple[DeviceRequest, ...]
    has_constraints: bool = False


def _read_request(at: Field) -> DeviceRequest:
    written = at["firstAvailable"].each() or [at["exactly"] or at]
    takes_all = any(each["allocationMode"].value == "All" for each in written)
    choices = (
        DeviceChoice(
            each["deviceClassName"].text(), _selectors(each), max(each["count"].integer(1), 1)
        )
        for each in written
    )
    return DeviceRequest(tuple(choices), takes_all, written[0]["adminAccess"].flag())


def read_claim(obj: Field) -> Claim:
    """Read a claim, or the one that a template makes."""
    devices = (obj["spec", "spec"] or obj["spec"])["devices"]
    requests = tuple(_read_request(each) for each in devices["requests"].each())
    return Claim(requests, bool(devices["constraints"].each()))


def _channel_template(obj: Field) -> str:
    return obj["spec", "channel", "resourceClaimTemplate", "name"].text()


@index()
def channel_templates(domains: Collection) -> frozenset[tuple[str, str]]:
    """Return the namespace and name of each template that a ComputeDomain's controller makes."""
    return frozenset((ref.namespace, name) for ref, name in domains.read_all(_channel_template)[0])


class Device(Struct, frozen=True):
    driver: str
    attributes: Json
    capacity: Json
    node: str  # Empty for one that several nodes can use.
    terms: tuple[NodeTerm, ...]  # Which nodes those are. Empty for all.
    is_shared: bool  # It can be allocated any number of times.
    is_plain: bool  # It is one node's, untainted, and overlaps no other device.


class Slice(Struct, frozen=True, eq=False):
    pool: tuple[str, str]
    generation: int
    siblings: int  # How many slices the pool has.
    node: str
    devices: tuple[Device, ...]
    # What each list of selectors says of the devices, since a slice outlives many reviews.
    verdicts: dict[tuple[str, ...], Any] = field(default_factory=dict)


def _read_slice(obj: Field) -> Slice:
    spec, pool = obj["spec"], obj["spec", "pool"]
    driver, devices = spec["driver"].text(), []
    for at in (each["basic"] or each for each in spec["devices"].each()):
        node = (at["nodeName"] or spec["nodeName"]).text()
        terms = read_node_terms((at["nodeSelector"] or spec["nodeSelector"])["nodeSelectorTerms"])
        is_plain = bool(node) and not (at["consumesCounters"].each() or at["taints"].each())
        values, is_shared = (
            (at["attributes"].mapping(), at["capacity"].mapping()),
            at["allowMultipleAllocations"].flag(),
        )
        devices.append(Device(driver, *values, node, terms, is_shared, is_plain))
    generation, siblings = pool["generation"].value, pool["resourceSliceCount"].integer(1)
    generation = generation if isinstance(generation, int) else 0
    identity = (driver, pool["name"].text())
    return Slice(identity, generation, siblings, spec["nodeName"].text(), tuple(devices))


@index()
def current_slices(slices: Collection) -> tuple[tuple[Slice, ...], frozenset[str]]:
    """Return each pool's newest slices, and the nodes on which some of those are missing."""
    pools = defaultdict(list)
    for _, each in slices.read_all(_read_slice)[0]:
        pools[each.pool].append(each)
    current, unfinished = [], set()
    for members in pools.values():
        generation = max(each.generation for each in members)
        newest = [each for each in members if each.generation == generation]
        current += newest
        if len(newest) < newest[0].siblings:
            unfinished.add(newest[0].node)
    return tuple(current), frozenset(unfinished)
