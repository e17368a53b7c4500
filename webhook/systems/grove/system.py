"""Grove's line in the table of systems."""

from webhook.contracts import Handler, System
from webhook.systems.grove.bindings import level_names
from webhook.systems.grove.completing import complete_clique_set
from webhook.systems.grove.explaining import explain_expansion
from webhook.systems.grove.kinds import BINDING, CLUSTER_TOPOLOGY, NAME, POD_CLIQUE_SET, POD_GANG
from webhook.systems.grove.podgang import read_pod_gang
from webhook.systems.grove.reading import read_clique_set

GROVE = System(
    NAME,
    kinds=(POD_CLIQUE_SET, POD_GANG, BINDING, CLUSTER_TOPOLOGY),
    handlers=(
        Handler(POD_CLIQUE_SET, read_clique_set, complete_clique_set, order=2),
        Handler(POD_GANG, read_pod_gang, order=3),
    ),
    controller_users=("system:serviceaccount:grove-system:grove-operator",),
    level_names=level_names,
    explain=explain_expansion,
)
