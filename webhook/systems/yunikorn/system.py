"""YuniKorn's line in the table of systems."""

from webhook.contracts import Scheduler, Subject, System

YUNIKORN = System(
    "yunikorn",
    kinds=(),
    scheduler=Scheduler(
        "yunikorn",
        frozenset(["yunikorn"]),
        claims=lambda _: False,
        read=lambda _job, gang, _context: Subject((gang,)),
    ),
    controller_users=(),
)
