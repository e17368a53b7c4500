"""What KubeRay refuses once an object is stored, and the limit on its priority label."""

import re
from collections import Counter
from collections.abc import Iterator

from webhook.cluster.releases import KUBERAY_1_4, KUBERAY_1_6
from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.model.finding import Problem
from webhook.model.wording import listed, quoted
from webhook.rules.limits import LIMIT_PRIORITY_CLASS
from webhook.rules.structure import (
    CONTROLLER_REFUSES,
    NAME_TOO_LONG,
)
from webhook.workloads.ray.kinds import PRIORITY_LABEL, RAY_CLUSTER, RAY_JOB
from webhook.workloads.ray.reading import SIDECAR_MODE, Ray

_LONGEST_CLUSTER_NAME, _LONGEST_OWNER_NAME = 53, 47
_GENERATED_SUFFIX = "xxxxx"
_DNS_1035_LABEL = re.compile(r"[a-z]([-a-z0-9]*[a-z0-9])?")
_CLUSTER_KEY = "ray.io/cluster"


def _name(ray: Ray) -> tuple[Field, str]:
    name, prefix = ray.obj["metadata", "name"], ray.obj["metadata", "generateName"]
    if prefix.text() and not name.text():
        return prefix, prefix.text() + _GENERATED_SUFFIX
    return name, name.text()


@check(NAME_TOO_LONG, Ray)
def name_too_long(ray: Ray, context: Context) -> Iterator[Problem]:
    most = _LONGEST_CLUSTER_NAME if ray.kind is RAY_CLUSTER else _LONGEST_OWNER_NAME
    at, name = _name(ray)
    if len(name) > most and not KUBERAY_1_4.is_ahead_of(context.cluster):
        message = (
            f"the name has {len(name)} characters, and KubeRay takes {most} for a {ray.kind.name}"
        )
        yield Problem(at, message, excess=len(name) - most)


@check(CONTROLLER_REFUSES, Ray)
def name_invalid(ray: Ray, context: Context) -> Iterator[Problem]:
    at, name = _name(ray)
    is_repaired = KUBERAY_1_4.is_ahead_of(context.cluster)
    if name and not is_repaired and not _DNS_1035_LABEL.fullmatch(name):
        hint = "Start it with a letter, and use only lower-case letters, digits and dashes."
        yield Problem(at, f"KubeRay refuses the name {quoted(at.value)}", hint)


@check(CONTROLLER_REFUSES, Ray)
def cluster_invalid(ray: Ray, context: Context) -> Iterator[Problem]:
    for role in ray.cluster_roles:
        if not (at := role.spec["containers"]).each():
            yield Problem(at, f"KubeRay refuses {role.name}, which has no container", "Add one.")
    for group in ray.groups:
        least, most = group.replicas.least, group.replicas.most
        if least > most:
            message = f"KubeRay refuses {group.name}: minReplicas is {least}, maxReplicas {most}"
            problem = Problem(group.at["minReplicas"], message, "Lower it, or raise maxReplicas.")
            yield from KUBERAY_1_6.brings(problem, context.cluster)
        if group.is_suspended and ray.is_autoscaled:
            message = f"KubeRay refuses to suspend {group.name} in a cluster that is autoscaled"
            hint = "Set its replicas, minReplicas and maxReplicas to 0 instead."
            yield Problem(group.at["suspend"], message, hint)


@check(CONTROLLER_REFUSES, Ray)
def group_names_repeat(ray: Ray, _: Context) -> Iterator[Problem]:
    """Only KubeRay's webhook checks this, and that is off by default."""
    seen: Counter[str] = Counter()
    for group in ray.groups:
        seen[group.name] += 1
        if seen[group.name] == 2:
            message = f"two worker groups are named {quoted(group.name)}, and will share their pods"
            yield Problem(
                group.at["groupName"],
                message,
                "Rename one.",
                certain=False,
                effect="runs-otherwise",
            )


@check(CONTROLLER_REFUSES, Ray)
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


@check(LIMIT_PRIORITY_CLASS, Ray)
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
