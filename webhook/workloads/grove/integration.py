"""Grove's line in the registry."""

from typing import TYPE_CHECKING

from webhook.deferring import Deferred
from webhook.engine.interfaces import CORE, Adapter, Handler, Operator, SpecSchema
from webhook.workloads.grove.kinds import BINDING, CLUSTER_TOPOLOGY, NAME, POD_CLIQUE_SET, POD_GANG
from webhook.workloads.grove.schema import POD_CLIQUE_SET_SPEC, POD_GANG_SPEC

if TYPE_CHECKING:
    from webhook.workloads.grove import hooks
else:
    hooks = Deferred("webhook.workloads.grove.hooks")


GROVE = Operator(
    name=NAME,
    kinds=(POD_CLIQUE_SET, POD_GANG, BINDING, CLUSTER_TOPOLOGY),
    adapters=(
        Adapter(
            POD_CLIQUE_SET,
            SpecSchema(POD_CLIQUE_SET_SPEC),
            hooks.read_clique_set,
            hooks.inject_constraint,
            hooks.restore_constraint,
            keeps_record=False,
            scope=CORE,
            pod_label="app.kubernetes.io/part-of",
        ),
    ),
    handlers=(Handler(POD_GANG, SpecSchema(POD_GANG_SPEC), hooks.read_pod_gang, order=3),),
    controller_users=("system:serviceaccount:grove-system:grove-operator",),
    level_names=hooks.level_names,
    warm=hooks.warm,
    explain=hooks.explain_expansion,
)
