"""Groups that a controller can write with no review. No limit may rest on one of those."""

import re
from collections.abc import Iterator

from webhook.contracts import Context, Subject, check
from webhook.kube.kinds import Ref
from webhook.model.finding import Problem, Rule
from webhook.model.wording import quoted
from webhook.model.workload import Workload
from webhook.rules.limits import stated_parts
from webhook.rules.pod_groups import NamedGroup
from webhook.rules.referents import binds_through_group, written_group
from webhook.structs import replace

_RENAME = "Give that job or the group another name."
_UNBOUND = "so no limit could hold the job's queue, priority or level"


def unreviewed_groups(subject: Subject, context: Context) -> Iterator[Problem]:
    """Yield a problem for each such group that the job names, whether it exists now or not."""
    own = {Ref(each.kind, each.namespace, each.name) for each in subject.parts_of(Workload)}
    for group in (each for each in stated_parts(subject) if isinstance(each, NamedGroup)):
        name, pattern = group.name.text(), group.kind.unreviewed_names
        if pattern and re.search(pattern, name):
            message = f"a controller can write a group named {quoted(name)} unseen, {_UNBOUND}"
            yield Problem(group.name, message, offender=name)
        elif pattern and (others := [e for e in _namesakes(group, context) if e not in own]):
            message = f"the operator of {others[0]} can write the group of that name, {_UNBOUND}"
            yield Problem(group.name, message, _RENAME, name)


def _namesakes(group: NamedGroup, context: Context) -> Iterator[Ref]:
    for kind in (each for each in context.registry.job_kinds if each.group_writer):
        if written_group(kind, context) is group.kind:
            job = context.cluster.find(kind, group.name.text(), context.namespace)
            if job and not kind.endings.of(job.obj):
                yield job.ref


LIMIT_GROUP = Rule(
    "limit-group",
    "error",
    "runs-otherwise",
    summary="A limit depends on the job's group, and a controller can write a group of that name.",
    remedy="Write a PodGroup with another name, and let the pods join that.",
    is_limit=True,
)


@check(LIMIT_GROUP, Subject)
def limit_group(subject: Subject, context: Context) -> Iterator[Problem]:
    for policy in context.policy.policies:
        if policy.limits.are_set and binds_through_group(policy):
            yield from (replace(p, policy=policy.name) for p in unreviewed_groups(subject, context))
