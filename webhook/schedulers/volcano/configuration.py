"""What the scheduler's ConfigMap says about tiers, queues and preemption."""

from webhook.cluster.config_maps import ConfigMaps, read_yaml
from webhook.cluster.releases import VOLCANO_1_12
from webhook.contracts import Context
from webhook.kube.fields import Field
from webhook.schedulers.volcano.kinds import is_before_1_14
from webhook.structs import Struct

CONFIG_MAPS = ConfigMaps(("volcano-scheduler-configmap",), ("volcano-system",), "volcano.namespace")
TOPOLOGY_PLUGIN = "network-topology-aware"

_KEY = "volcano-scheduler.conf"


class Configuration(Struct, frozen=True):
    has_topology_plugin: bool
    limits_queues: bool  # Without proportion or capacity, no queue's size is enforced.
    has_hierarchy: bool
    enqueues: bool  # A group waits outside its queue until its minResources are free.
    reclaims: bool
    preempts: bool
    preempts_equals: bool  # The drf plugin picks victims by their share, whatever their priority.
    shares_by_weight: bool  # The proportion plugin holds each queue to its share of the cluster.
    overcommit: float  # Groups are let in up to this multiple of the cluster. 0 is no limit.


def configuration_of(context: Context) -> Configuration | None:
    """Return None if it is not known, or if Volcano could not load it either."""
    stored = CONFIG_MAPS.find(context.cluster, context.policy.value(CONFIG_MAPS.setting))
    return stored.read(_read) if stored else None


def ignores_tiers(context: Context) -> bool:
    """Return True only if that is known. Before 1.14, tiers were enforced with no plugin."""
    if VOLCANO_1_12.is_ahead_of(context.cluster):
        return True
    known = configuration_of(context)
    return bool(known and not known.has_topology_plugin and not is_before_1_14(context.cluster))


def _read(config_map: Field) -> Configuration | None:
    return read_yaml(config_map, _KEY, _configuration)


def _configuration(conf: Field) -> Configuration | None:
    actions = {each.strip() for each in conf["actions"].text().split(",")}
    if "" in actions:
        return None
    listed = [plugin for tier in conf["tiers"].each() for plugin in tier["plugins"].each()]

    def has(name: str, switch: str, by_default: bool = True) -> bool:
        named = (plugin[switch] for plugin in listed if plugin["name"].text() == name)
        return any(at.flag() if at else by_default for at in named)

    return Configuration(
        has_topology_plugin=has(TOPOLOGY_PLUGIN, "enabledHyperNodeGradient"),
        limits_queues=any(each["name"].text() in ("proportion", "capacity") for each in listed),
        has_hierarchy=has("capacity", "enableHierarchy", by_default=False),
        enqueues="enqueue" in actions,
        reclaims="reclaim" in actions,
        preempts="preempt" in actions,
        preempts_equals=has("drf", "enablePreemptable"),
        shares_by_weight=has("proportion", "enabledAllocatable"),
        overcommit=next((_factor(p) for p in listed if p["name"].text() == "overcommit"), 0),
    )


def _factor(overcommit: Field) -> float:
    stated = overcommit["arguments", "overcommit-factor"].value
    return float(stated) if type(stated) in (int, float) and 1 <= stated < 2**32 else 1.2
