"""Groups that a controller can write with no review. No limit may rest on one of those."""

import re
from collections.abc import Iterator

from webhook.contracts import Context, Subject, check
from webhook.kube.fields import ABSENT
from webhook.kube.kinds import Ref, controller_of
from webhook.model.finding import Problem, Rule
from webhook.model.wording import quoted
from webhook.model.workload import Workload
from webhook.rules.limits import most_pods, stated_parts
from webhook.rules.pod_groups import NamedGroup
from webhook.rules.referents import adoptable_group, binds_through_group, gangs_in, namesakes
from webhook.structs import replace

_RENAME = (
    "Give the job or the group another name."
    " If that operator writes no groups, a policy's `operators` can say so."
)
_UNBOUND = "so no limit could hold the job's queue, priority or level"


def unreviewed_groups(subject: Subject, context: Context) -> Iterator[Problem]:
    """Yield a problem for each such group of the job's, whether it exists now or not."""
    jobs = subject.parts_of(Workload)
    own = {Ref(each.kind, each.namespace, each.name) for each in jobs}
    named = [each for each in stated_parts(subject) if isinstance(each, NamedGroup)]
    adoptable = filter(None, (adoptable_group(each, context) for each in jobs))
    for group in (*named, *(each for each in adoptable if gangs_in(each.kind, subject, context))):
        name, pattern = group.name.text(), group.kind.unreviewed_names
        if not pattern or _is_helper_in(name, subject, context):
            continue
        if re.search(pattern, name) and group in named:
            message = f"a controller can write a group named {quoted(name)} unseen, {_UNBOUND}"
            yield Problem(group.name, message, offender=name)
        elif others := [e.ref for e in namesakes(group.kind, name, context) if e.ref not in own]:
            message = f"the operator of {others[0]} can write the group of that name, {_UNBOUND}"
            yield Problem(group.name, message, _RENAME, name)


def _is_helper_in(group: str, subject: Subject, context: Context) -> bool:
    """Return whether it is one pod in its owner's group, as a launcher or a submitter is."""
    owner = controller_of(subject.parts_of(Workload)[0].obj) or ABSENT
    kind, name = context.registry.kind_of(owner.mapping()), owner["name"].text()
    if not (kind and kind.children and name in group and most_pods(list(subject.gangs)) == 1):
        return False
    return context.cluster.find(kind, name, context.namespace) is not None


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
