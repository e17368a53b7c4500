"""Every system that gangkeeper knows. A new one is one module and one line here."""

from webhook.cluster import core
from webhook.cluster.crds import CRD
from webhook.systems.coscheduling import COSCHEDULING
from webhook.systems.gangpolicy import GANGKEEPER
from webhook.systems.grove.system import GROVE
from webhook.systems.kai.system import KAI
from webhook.systems.kueue.system import KUEUE
from webhook.systems.trainer.system import TRAINER
from webhook.systems.volcano.system import VOLCANO
from webhook.systems.yunikorn.system import YUNIKORN

SYSTEMS = (
    GANGKEEPER,
    TRAINER,
    VOLCANO,
    COSCHEDULING,
    KAI,
    KUEUE,
    GROVE,
    YUNIKORN,
)

KINDS = {
    (kind.group, kind.name): kind
    for kind in (*core.KINDS, CRD, *(kind for system in SYSTEMS for kind in system.kinds))
}
HANDLERS = {
    (handler.kind.group, handler.kind.name): handler
    for system in SYSTEMS
    for handler in system.handlers
}
CONTROLLER_USERS = frozenset(user for system in SYSTEMS for user in system.controller_users)
