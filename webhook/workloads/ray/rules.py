"""What KubeRay refuses once an object is stored, and how other findings about one reach a rule."""

import re
from collections import Counter
from collections.abc import Iterator

from webhook.engine.interfaces import Context
from webhook.kube.fields import Field
from webhook.model.finding import Problem
from webhook.model.wording import listed, quoted
from webhook.rules import limits  # noqa: F401 (importing the rules registers them)
from webhook.rules.registry import RULES, Rule
from webhook.rules.structure import (
    CONTROLLER_REFUSES,
    GANG_NOT_FORMED,
    NAME_TOO_LONG,
    SUBGROUP_NAME_INVALID,
)
from webhook.structs import Struct
from webhook.workloads.ray.kinds import KUEUE_QUEUE, PRIORITY_LABEL, RAY_CLUSTER, RAY_JOB
from webhook.workloads.ray.reading import SIDECAR_MODE, Ray

_LONGEST_CLUSTER_NAME, _LONGEST_OWNER_NAME = 53, 47
_GENERATED_SUFFIX = "xxxxx"
_DNS_1035_LABEL = re.compile(r"[a-z]([-a-z0-9]*[a-z0-9])?")
_CLUSTER_KEY = "ray.io/cluster"
_ELASTIC = "kueue.x-k8s.io/elastic-job"
_MOST_POD_SETS = 18

REPLICAS_OUT_OF_RANGE = Rule(
    "replicas-out-of-range",
    "warning",
    summary="A Ray worker group's replicas are out of its range, so its pods are counted wrongly.",
    remedy="Set replicas to a number from minReplicas to maxReplicas.",
)
KUEUE_REFUSES = Rule(
    "kueue-refuses",
    "error",
    summary="The job is in a Kueue queue, and has a shape that Kueue's own webhook refuses.",
    remedy="Correct the field, or take the job out of the queue.",
)


class Fault(Struct, frozen=True):
    """A problem that exists only on one scheduler, and so is a part of that pairing."""

    rule: Rule
    problem: Problem


def _report_faults(rule: Rule) -> None:
    @rule.on(Fault)
    def fault_of_pair(fault: Fault, _: Context) -> Iterator[Problem]:
        if fault.rule is rule:
            yield fault.problem


for _rule in (CONTROLLER_REFUSES, GANG_NOT_FORMED, SUBGROUP_NAME_INVALID, REPLICAS_OUT_OF_RANGE):
    _report_faults(_rule)


def _name(ray: Ray) -> tuple[Field, str]:
    name, prefix = ray.obj["metadata", "name"], ray.obj["metadata", "generateName"]
    if prefix.text() and not name.text():
        return prefix, prefix.text() + _GENERATED_SUFFIX
    return name, name.text()


@NAME_TOO_LONG.on(Ray)
def name_too_long(ray: Ray, _: Context) -> Iterator[Problem]:
    most = _LONGEST_CLUSTER_NAME if ray.kind is RAY_CLUSTER else _LONGEST_OWNER_NAME
    at, name = _name(ray)
    if len(name) > most:
        message = (
            f"the name has {len(name)} characters, and KubeRay takes {most} for a {ray.kind.name}"
        )
        yield Problem(at, message, excess=len(name) - most)


@CONTROLLER_REFUSES.on(Ray)
def name_invalid(ray: Ray, _: Context) -> Iterator[Problem]:
    at, name = _name(ray)
    if name and not _DNS_1035_LABEL.fullmatch(name):
        hint = "Start it with a letter, and use only lower-case letters, digits and dashes."
        yield Problem(at, f"KubeRay refuses the name {quoted(at.value)}", hint)


@CONTROLLER_REFUSES.on(Ray)
def cluster_invalid(ray: Ray, _: Context) -> Iterator[Problem]:
    for role in ray.cluster_roles:
        if not (at := role.spec["containers"]).each():
            yield Problem(at, f"KubeRay refuses {role.name}, which has no container", "Add one.")
    for group in ray.groups:
        _written, least, most, _hosts = group.replicas
        if least > most:
            message = f"KubeRay refuses {group.name}: minReplicas is {least}, maxReplicas {most}"
            yield Problem(group.at["minReplicas"], message, "Lower it, or raise maxReplicas.")
        if group.is_suspended and ray.is_autoscaled:
            message = f"KubeRay refuses to suspend {group.name} in a cluster that is autoscaled"
            hint = "Set its replicas, minReplicas and maxReplicas to 0 instead."
            yield Problem(group.at["suspend"], message, hint)


@CONTROLLER_REFUSES.on(Ray)
def group_names_repeat(ray: Ray, _: Context) -> Iterator[Problem]:
    """Only KubeRay's webhook checks this, and that is off by default."""
    seen: Counter[str] = Counter()
    for group in ray.groups:
        seen[group.name] += 1
        if seen[group.name] == 2:
            message = f"two worker groups are named {quoted(group.name)}, and will share their pods"
            yield Problem(group.at["groupName"], message, "Rename one.", certain=False)


@CONTROLLER_REFUSES.on(Ray)
def job_invalid(ray: Ray, _: Context) -> Iterator[Problem]:
    if ray.kind is not RAY_JOB:
        return
    spec = ray.obj["spec"]
    selector, suspend = spec["clusterSelector"], spec["suspend"]
    if not selector.mapping() and not ray.cluster:
        message = "KubeRay fails a RayJob that has no cluster"
        yield Problem(spec["rayClusterSpec"], message, "Set rayClusterSpec or clusterSelector.")
    if selector.mapping() and not selector[_CLUSTER_KEY].text():
        message = "KubeRay fails a RayJob whose clusterSelector names no cluster"
        yield Problem(selector, message, f"Put the cluster's name under {_CLUSTER_KEY}.")
    if suspend.flag() and selector.mapping():
        yield Problem(suspend, "KubeRay fails a suspended RayJob that has a clusterSelector")
    elif suspend.flag() and not spec["shutdownAfterJobFinishes"].flag():
        message = "KubeRay fails a suspended RayJob that would keep its cluster"
        yield Problem(suspend, message, "Set shutdownAfterJobFinishes: true.")
    if ray.mode == SIDECAR_MODE:
        unsupported = [spec["submitterPodTemplate"], spec["submitterConfig"]]
        for at in filter(None, [*unsupported, selector if selector.mapping() else None]):
            message = f"KubeRay fails a RayJob that has {at.path[-1]} in {SIDECAR_MODE}"
            yield Problem(at, message, "Remove it, or use another submissionMode.")


@KUEUE_REFUSES.on(Ray)
def kueue_refuses(ray: Ray, _: Context) -> Iterator[Problem]:
    if not ray.label(KUEUE_QUEUE).text():
        return
    spec = ray.obj["spec"]
    if not ray.cluster:
        if ray.kind is RAY_JOB and spec["rayClusterSpec"]:
            message = "Kueue refuses a RayJob with both a clusterSelector and a rayClusterSpec"
            yield Problem(spec["clusterSelector"], message, "Keep one of the two.")
        return
    if ray.is_autoscaled and ray.obj["metadata", "annotations", _ELASTIC].value != "true":
        message = "Kueue refuses autoscaling in a job that is not marked as elastic"
        hint = f'Set the annotation {_ELASTIC}: "true", or switch autoscaling off.'
        yield Problem(ray.cluster["enableInTreeAutoscaling"], message, hint)
    if ray.kind is RAY_JOB and not (at := spec["shutdownAfterJobFinishes"]).flag():
        message = "Kueue refuses a RayJob that would keep its cluster"
        yield Problem(at, message, "Set shutdownAfterJobFinishes: true.")
    if (excess := len(ray.roles) - _MOST_POD_SETS) > 0:
        message = f"the job has {len(ray.roles)} pod sets, and Kueue takes {_MOST_POD_SETS}"
        yield Problem(ray.cluster["workerGroupSpecs"], message, "Use fewer groups.", excess=excess)
    for group in ray.groups:
        if group.name == "head":
            message = 'Kueue keeps the name "head" for the head group'
            yield Problem(group.at["groupName"], message, "Rename the worker group.")


@RULES["limit-priority-class"].on(Ray)
def priority_class_not_allowed(ray: Ray, context: Context) -> Iterator[Problem]:
    """A gang shows either the label's class or its pods', and a limit must hold for both."""
    label = ray.label(PRIORITY_LABEL)
    classes = (*(role.priority_class for role in ray.roles), label)
    named = {at.text(): at for at in classes if at.text()} if ray.cluster else {}
    for policy in context.policy.policies:
        allowed = policy.limits.priority_classes
        for name, at in named.items():
            if allowed is not None and name not in allowed:
                message = f"PriorityClass {quoted(name)} is not allowed here"
                hint = f"Use no class, or one of: {listed(allowed)}."
                yield Problem(at, message, hint, name, policy=policy.name)
