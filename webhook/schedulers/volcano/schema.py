"""The `spec` of Volcano's PodGroup."""

from webhook.contracts import SpecSchema
from webhook.schedulers.volcano.kinds import is_before_1_14
from webhook.schemas import vocabulary as v

_MODE = v.one_of("hard", "soft")
_COMMON = {
    "minResources": v.RESOURCE_LIST,
    "minTaskMember": v.map_of(v.INTEGER),
    "queue": v.STRING,
    "priorityClassName": v.STRING,
}
_GROUP_1_12 = v.closed(
    minMember=v.INTEGER,
    networkTopology=v.closed(mode=_MODE, highestTierAllowed=v.INTEGER),
    **_COMMON,
)
_NETWORK_TOPOLOGY = v.closed(mode=_MODE, highestTierAllowed=v.INTEGER, highestTierName=v.STRING)
_GROUP = v.closed(
    minMember=v.INTEGER,
    networkTopology=_NETWORK_TOPOLOGY,
    subGroupPolicy=v.list_of(
        v.closed(
            name=v.STRING,
            subGroupSize=v.at_least(1),
            minSubGroups=v.at_least(0),
            labelSelector=v.LABEL_SELECTOR,
            matchLabelKeys=v.STRINGS,
            networkTopology=_NETWORK_TOPOLOGY,
        )
    ),
    **_COMMON,
)

POD_GROUP_SCHEMA = SpecSchema(
    _GROUP, lambda cluster, _: _GROUP_1_12 if is_before_1_14(cluster) else None
)
