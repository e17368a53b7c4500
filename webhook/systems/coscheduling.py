"""The coscheduling plugin of kubernetes-sigs/scheduler-plugins. It has no queues or topology."""

from collections.abc import Iterator
from typing import NamedTuple

from webhook.contracts import Completion, Context, Handler, Scheduler, Subject, System
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import Kind
from webhook.kube.resources import is_quota_key, read_resources, render
from webhook.model.finding import Problem
from webhook.model.gang import Gang
from webhook.model.job import Job
from webhook.rules.registry import rule
from webhook.systems import podgroups
from webhook.systems.choosing import choose, plain_topology
from webhook.systems.trainer.owner import owner_of

NAME = "coscheduling"
POD_GROUP = Kind("scheduling.x-k8s.io", ("v1alpha1",), "PodGroup", "podgroups", True)


class _MinResources(NamedTuple):
    at: Field


def _read(obj: Field, context: Context) -> Subject:
    group = podgroups.read_pod_group(obj)
    owner = owner_of(obj, NAME, context)
    gang = podgroups.plain_gang(group, NAME, plain_topology(context), owner)._replace(
        takes_queue=False
    )
    parts = (*podgroups.common_parts(group, 1), _MinResources(obj["spec", "minResources"]))
    choices = () if group.is_controlled else (choose(gang, obj, context),)
    return Subject((gang,), (*parts, *choices), podgroups.OWNER_LINK)


def _complete(obj: Field, context: Context) -> Completion:
    group = podgroups.read_pod_group(obj)
    if podgroups.is_status_write(obj, context):
        return Completion(obj.value)
    if not group.is_controlled:
        return Completion(podgroups.with_product(group, context).obj.value)
    owner = podgroups.changeable_owner(obj, NAME, context)
    return Completion(podgroups.with_totals_of(owner, group, context) if owner else obj.value)


def _preview(job: Job, gang: Gang) -> Json:
    timeout = job.gang_policy[NAME, "scheduleTimeoutSeconds"].value
    spec = {
        "minMember": gang.min_member,
        "minResources": render(gang.min_resources),
        "scheduleTimeoutSeconds": 60 if timeout is None else timeout,
    }
    return {"apiVersion": POD_GROUP.api_version, "kind": POD_GROUP.name, "spec": spec}


@rule(
    "min-resources-key-unsatisfiable",
    "error",
    summary="Coscheduling takes minResources keys literally, and no node has one in quota style.",
    remedy="Use the plain name: cpu, not requests.cpu.",
).on(_MinResources)
def key_unsatisfiable(resources: _MinResources, _: Context) -> Iterator[Problem]:
    for name, quantity in read_resources(resources.at).items():
        if quantity and is_quota_key(name) and name != "pods":
            yield Problem(
                resources.at[name], f"no node has {name}, so the gang would wait for ever"
            )


COSCHEDULING = System(
    NAME,
    kinds=(POD_GROUP,),
    handlers=(Handler(POD_GROUP, _read, _complete, order=3),),
    scheduler=Scheduler(
        NAME,
        frozenset(["scheduler-plugins-scheduler"]),
        claims=lambda job: bool(job.gang_policy[NAME]),
        read=lambda _job, gang, _context: Subject((gang,)),
        gang_policy=NAME,
        preview=_preview,
    ),
)
