"""The `spec` of the schedulers' kinds. KAI and Grove change too often for any key to be refused."""

from webhook.schemas.vocabulary import (
    INTEGER,
    LABEL_SELECTOR,
    NAME,
    POD_SPEC,
    RESOURCE_LIST,
    STRING,
    STRING_MAP,
    STRINGS,
    Required,
    at_least,
    closed,
    growing,
    list_of,
    map_of,
    one_of,
)

_MODE = one_of("hard", "soft")
_VOLCANO = {
    "minResources": RESOURCE_LIST,
    "minTaskMember": map_of(INTEGER),
    "queue": STRING,
    "priorityClassName": STRING,
}
VOLCANO_GROUP_1_12 = closed(
    minMember=INTEGER, networkTopology=closed(mode=_MODE, highestTierAllowed=INTEGER), **_VOLCANO
)
_NETWORK_TOPOLOGY = closed(mode=_MODE, highestTierAllowed=INTEGER, highestTierName=STRING)
VOLCANO_GROUP = closed(
    minMember=INTEGER,
    networkTopology=_NETWORK_TOPOLOGY,
    subGroupPolicy=list_of(
        closed(
            name=STRING,
            subGroupSize=at_least(1),
            minSubGroups=at_least(0),
            labelSelector=LABEL_SELECTOR,
            matchLabelKeys=STRINGS,
            networkTopology=_NETWORK_TOPOLOGY,
        )
    ),
    **_VOLCANO,
)

COSCHEDULING_GROUP = closed(
    minMember=at_least(1), minResources=RESOURCE_LIST, scheduleTimeoutSeconds=INTEGER
)

_KAI_MEMBERS = {
    "minMember": INTEGER,
    "minSubGroup": INTEGER,
    "topologyConstraint": growing(
        topology=STRING, requiredTopologyLevel=STRING, preferredTopologyLevel=STRING
    ),
}
KAI_GROUP = growing(
    "backoffLimit completions markUnschedulable parallelism schedulingBackoff",
    queue=STRING,
    priorityClassName=STRING,
    preemptibility=STRING,
    subGroups=list_of(growing(name=Required(NAME), parent=STRING, **_KAI_MEMBERS)),
    **_KAI_MEMBERS,
)

_PACK = growing(required=STRING, preferred=STRING)
_SET_CONSTRAINT = growing(topologyName=STRING, packDomain=STRING, pack=_PACK)
_SCALING = growing("metrics", minReplicas=INTEGER, maxReplicas=INTEGER)
_CLIQUE = growing(
    "resourceSharing",
    name=Required(STRING),
    labels=STRING_MAP,
    annotations=STRING_MAP,
    topologyConstraint=_SET_CONSTRAINT,
    spec=Required(
        growing(
            roleName=STRING,
            replicas=INTEGER,
            minAvailable=INTEGER,
            startsAfter=STRINGS,
            autoScalingConfig=_SCALING,
            podSpec=Required(POD_SPEC),
        )
    ),
)
_SCALING_GROUP = growing(
    "resourceSharing",
    name=Required(STRING),
    annotations=STRING_MAP,
    cliqueNames=Required(STRINGS),
    replicas=INTEGER,
    minAvailable=INTEGER,
    scaleConfig=_SCALING,
    topologyConstraint=_SET_CONSTRAINT,
)
POD_CLIQUE_SET = growing(
    "updateStrategy",
    replicas=INTEGER,
    template=Required(
        growing(
            "headlessServiceConfig resourceClaimTemplates resourceSharing terminationDelay",
            cliques=Required(list_of(_CLIQUE)),
            cliqueStartupType=STRING,
            podCliqueScalingGroups=list_of(_SCALING_GROUP),
            priorityClassName=STRING,
            topologyConstraint=_SET_CONSTRAINT,
        )
    ),
)

_GANG_CONSTRAINT = growing(packConstraint=_PACK)
POD_GANG = growing(
    "reuseReservationRef",
    podgroups=Required(
        list_of(
            growing(
                "podReferences",
                name=Required(STRING),
                minReplicas=Required(INTEGER),
                topologyConstraint=_GANG_CONSTRAINT,
            )
        )
    ),
    priorityClassName=STRING,
    topologyConstraint=_GANG_CONSTRAINT,
    topologyConstraintGroupConfigs=list_of(
        growing(name=STRING, podGroupNames=STRINGS, topologyConstraint=_GANG_CONSTRAINT)
    ),
)
