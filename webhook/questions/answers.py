"""The answer to "why is this job pending?", and what each part of the search for it is given."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, Literal

from webhook.cluster.state import Stored
from webhook.contracts import Context
from webhook.engine.admission import Result, examine
from webhook.engine.environment import Environment, context_of
from webhook.kube.fields import EMPTY, Json, Path
from webhook.kube.kinds import Ref
from webhook.model.gang import Gang
from webhook.model.request import Request
from webhook.model.waiting import Cause
from webhook.questions.families import Family
from webhook.questions.present import Present
from webhook.questions.stand_ins import stand_in
from webhook.structs import Struct


class Holder(Struct, frozen=True):
    """A job or pod whose end would help the waiting one."""

    ref: Ref
    amount: str
    where: str  # Its queue, or its nodes.
    is_needed: bool = False  # It is of the smallest set that was found to be enough.
    is_waiting: bool = False  # It has not started either, and would come first.
    time_limit: int | None = None  # In seconds.
    ends_by: datetime | None = None


class Remedy(Struct, frozen=True):
    """A change after which the job starts now. The engine has been asked about it."""

    action: Literal["resize", "relevel", "recreate", "edit"]
    text: str
    values: Mapping[Path, Any]  # None removes a field.
    objects: tuple[Ref, ...] = ()  # These are edited. With none, the job is created again.
    facts: Mapping[str, Any] = EMPTY  # The new size or level.


class Details(Struct, frozen=True):
    """The part of an answer that takes trials to find, and that may name other namespaces."""

    evidence: tuple[str, ...] = ()
    holders: tuple[Holder, ...] = ()
    remedies: tuple[Remedy, ...] = ()
    help: str = ""  # It replaces the reason's own.


class Reason(Struct, frozen=True):
    """Its summary and its help name no object of another namespace."""

    cause: Cause
    summary: str  # One sentence.
    help: str = ""
    details: Callable[[], Details] = Details  # A list of many jobs never asks.
    position: int | None = None  # In its queue, where it is behind others.


class Case(Struct, frozen=True):
    job: Stored
    request: Request  # What the engine is asked about: the job, or a stand-in for it.
    family: Family
    on_empty: Result  # The job, judged against the cluster with nothing running.
    present: Present

    @property
    def gangs(self) -> tuple[Gang, ...]:
        return self.on_empty.subject.gangs

    @property
    def needed(self) -> int:
        """A minimum may also count the pods of an earlier stage, which have ended by then."""
        return max(map(_at_once, self.gangs), default=1)

    @property
    def is_stand_in(self) -> bool:
        return self.request.object is not self.job.obj

    def context(self, environment: Environment) -> Context:
        return context_of(self.request, environment, self.present.today)


def _at_once(gang: Gang) -> int:
    together = sum(each.pods for each in gang.pod_sets if each.is_concurrent)
    return min(gang.min_member, together) if together else gang.min_member


def case_of(job: Stored, present: Present) -> Case:
    """Where the job itself does not tell us its gang, its Workload does."""
    family, environment = present.families.of(job.ref), present.empty

    def case(obj: Json) -> Case:
        request = Request(obj, namespace=job.ref.namespace)
        has_handler = environment.registry.handler_for(obj)
        result = examine(request, environment, present.today) if has_handler else Result(obj, [])
        return Case(job, request, family, result, present)

    own = case(job.obj)
    for group in family.queued:
        is_read = any(
            g.scheduler == group.scheduler.name and not g.unknown_reason for g in own.gangs
        )
        if not is_read and (obj := stand_in(group.status.obj)):
            return case(obj)
    return own


def new_case(ref: Ref, admitted: Result, present: Present) -> Case:
    """Return that of a job that has been reviewed, and is yet to be created."""
    request = Request(admitted.object, namespace=ref.namespace)
    return Case(Stored(ref, admitted.object), request, Family(), admitted, present)
