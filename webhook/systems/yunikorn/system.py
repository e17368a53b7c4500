"""YuniKorn's line in the table of systems."""

from webhook.contracts import Scheduler, Subject, System
from webhook.systems.yunikorn.kinds import CONFIG_MAP

YUNIKORN = System(
    "yunikorn",
    kinds=(CONFIG_MAP,),
    scheduler=Scheduler(
        "yunikorn",
        frozenset(["yunikorn"]),
        claims=lambda _: False,
        read=lambda _job, gang, _context: Subject((gang,)),
    ),
    controller_users=(),  # It writes pods and events, and nothing that gangkeeper reviews.
)
