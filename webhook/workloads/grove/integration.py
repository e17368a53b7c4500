"""Grove's line in the registry."""

from webhook.contracts import Adapter, Handler, Operator, Scope, SpecSchema
from webhook.workloads.grove import podgang, rules
from webhook.workloads.grove.bindings import level_names, warm
from webhook.workloads.grove.completing import inject_constraint, restore_constraint
from webhook.workloads.grove.explaining import explain_expansion
from webhook.workloads.grove.kinds import (
    BINDING,
    CLUSTER_TOPOLOGY,
    NAME,
    POD_CLIQUE,
    POD_CLIQUE_SET,
    POD_GANG,
)
from webhook.workloads.grove.podgang import read_pod_gang
from webhook.workloads.grove.reading import read_clique_set
from webhook.workloads.grove.scaled_cliques import resized_sets
from webhook.workloads.grove.schema import POD_CLIQUE_SET_SPEC, POD_GANG_SPEC

GROVE = Operator(
    name=NAME,
    kinds=(POD_CLIQUE_SET, POD_CLIQUE, POD_GANG, BINDING, CLUSTER_TOPOLOGY),
    adapters=(
        Adapter(
            POD_CLIQUE_SET,
            SpecSchema(POD_CLIQUE_SET_SPEC),
            read_clique_set,
            inject_constraint,
            restore_constraint,
            keeps_record=False,
            scope=Scope(of_controllers="warned"),
            pod_label="app.kubernetes.io/part-of",
        ),
    ),
    scaled_parts={POD_CLIQUE: resized_sets},
    handlers=(
        Handler(
            POD_GANG,
            SpecSchema(POD_GANG_SPEC),
            read_pod_gang,
            order=3,
            scope=Scope(of_controllers="warned"),
        ),
    ),
    checks=(
        rules.parts_contradict,
        rules.topologies_conflict,
        rules.preference_wider,
        rules.scaled_gangs_lose_level,
        rules.names_too_long,
        podgang.parts_contradict,
        podgang.part_wider,
        podgang.podgang_differs,
    ),
    controller_users=("system:serviceaccount:grove-system:grove-operator",),
    level_names=level_names,
    warm=warm,
    explain=explain_expansion,
)
