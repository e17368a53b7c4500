"""KAI Scheduler's line in the table of systems."""

from webhook.contracts import Scheduler, Subject, System

KAI = System(
    "kai",
    kinds=(),
    scheduler=Scheduler(
        "kai",
        frozenset(["kai-scheduler"]),
        claims=lambda _: False,
        read=lambda _job, gang, _context: Subject((gang,)),
    ),
    controller_users=(
        "system:serviceaccount:kai-scheduler:pod-grouper",
        "system:serviceaccount:kai-scheduler:scheduler",
    ),
)
