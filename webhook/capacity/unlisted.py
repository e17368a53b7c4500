"""Resources that pods get although no node has them in its allocatable.

Volcano and coscheduling hold a group's `minResources` against the allocatable alone, so a total
for one of these keeps the gang waiting for ever.
"""

from webhook.capacity.devices import offer_for
from webhook.cluster.core import NODE, nodes_in
from webhook.cluster.dra import DEVICE_CLASS, SLICE, classes_in
from webhook.cluster.indexes import index
from webhook.cluster.state import Collection, Lookups
from webhook.kube.nodes import HAMI_RESOURCES
from webhook.model.needs import DeviceChoice, DeviceRequest


def unlisted_resources(cluster: Lookups) -> frozenset[str]:
    return _unlisted(cluster[NODE], cluster[DEVICE_CLASS], cluster[SLICE])


@index()
def _unlisted(nodes: Collection, classes: Collection, slices: Collection) -> frozenset[str]:
    """A DeviceClass can serve an extended resource, on all nodes or beside a device plugin."""
    every, names = nodes_in(nodes), set(HAMI_RESOURCES)
    for name, device_class in classes_in(classes).items():
        if not (resource := device_class.extended_name):
            continue
        others = [node for node in every if not node.room.get(resource)]
        offer = offer_for(DeviceRequest((DeviceChoice(name),)), classes, slices)
        is_served = any(not slices.complete or offer.on(node, False) for node in others)
        if is_served or len(others) == len(every):
            names.add(resource)
    return frozenset(names)
