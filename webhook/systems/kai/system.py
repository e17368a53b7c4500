"""KAI Scheduler's line in the table of systems."""

from webhook.contracts import Handler, Scheduler, Subject, System
from webhook.systems.kai.kinds import POD_GROUP, QUEUE, TOPOLOGY

KAI = System(
    "kai",
    kinds=(POD_GROUP, QUEUE, TOPOLOGY),
    handlers=(Handler(POD_GROUP, lambda *_: Subject(), order=3),),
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
