"""A gang's minimum that a Job states in an annotation, and that is no number."""

from collections.abc import Iterator

from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.model.finding import Problem
from webhook.model.wording import quoted
from webhook.rules.values import COUNT_INVALID
from webhook.structs import Part


class UnreadableMinimum(Part, frozen=True):
    at: Field
    stops_job: bool = False


@check(COUNT_INVALID, UnreadableMinimum)
def minimum_unreadable(minimum: UnreadableMinimum, _: Context) -> Iterator[Problem]:
    at, stops_job = minimum.at, minimum.stops_job
    message = f"{at.path[-1]} is {quoted(at.value)}, and must be a whole number from 1"
    message += "" if stops_job else ", so the pods will start one at a time"
    yield Problem(
        at,
        message,
        'Write a number in quotes, such as "4".',
        at.text(),
        certain=stops_job,
        effect=None if stops_job else "runs-otherwise",
    )
