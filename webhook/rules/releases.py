"""The rule about a release that gangkeeper does not support."""

from collections.abc import Iterator

from webhook.cluster.releases import unsupported
from webhook.contracts import Context, Subject, check
from webhook.kube.fields import Field
from webhook.kube.kinds import group_and_kind
from webhook.model.finding import Problem, Rule

RELEASE_UNSUPPORTED = Rule(
    "release-unsupported",
    "warning",
    "runs-otherwise",
    summary="The cluster runs a release of the job's operator or scheduler that is too old.",
    remedy="Ask an operator to upgrade it. Until then, a level may do nothing, and less is denied.",
)


@check(RELEASE_UNSUPPORTED, Subject)
def release_unsupported(subject: Subject, context: Context) -> Iterator[Problem]:
    obj = context.request.object
    used = dict.fromkeys([group_and_kind(obj)[0], *(gang.scheduler for gang in subject.gangs)])
    for project in filter(None, (unsupported(each, context.cluster) for each in used)):
        message = (
            f"the cluster's {project.name} is older than the releases that gangkeeper supports "
            f"({project.releases})"
        )
        yield Problem(Field(obj)["kind"], message, offender=project.name)
