"""Grove's line in the table of systems."""

from webhook.contracts import Completion, Handler, Subject, System
from webhook.systems.grove.kinds import BINDING, CLUSTER_TOPOLOGY, NAME, POD_CLIQUE_SET, POD_GANG

GROVE = System(
    NAME,
    kinds=(POD_CLIQUE_SET, POD_GANG, BINDING, CLUSTER_TOPOLOGY),
    handlers=(
        Handler(
            POD_CLIQUE_SET, lambda *_: Subject(), lambda obj, _: Completion(obj.value), order=2
        ),
        Handler(POD_GANG, lambda *_: Subject(), order=3),
    ),
    controller_users=("system:serviceaccount:grove-system:grove-operator",),
)
