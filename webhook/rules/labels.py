"""A policy's `limits.requiredLabels`."""

from collections.abc import Iterator

from webhook.contracts import Context, Subject, check
from webhook.kube.fields import Field
from webhook.model.finding import Problem, Rule
from webhook.model.wording import quoted
from webhook.rules.measures import on_job

LIMIT_LABELS = Rule(
    "limit-labels",
    "error",
    "runs-otherwise",
    summary="The job lacks one of a policy's requiredLabels.",
    remedy="Add the label, with a value, to the job's own metadata.labels.",
    is_limit=True,
)


@check(LIMIT_LABELS, Subject)
def limit_labels(subject: Subject, context: Context) -> Iterator[Problem]:
    labels = Field(context.request.object)["metadata", "labels"]
    for policy, limits in on_job(subject, context):
        for key in limits.required_labels:
            if not labels.text_at(key):
                message = f"the job must have the label {quoted(key)}"
                yield Problem(labels[key], message, offender=key, policy=policy)
