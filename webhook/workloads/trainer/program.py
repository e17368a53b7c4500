"""What a runtime's trainer runs, as the outline that stands in for its command and its env."""

from webhook.kube.fields import ABSENT, Field, Json, Malformed
from webhook.rules.launch.launchers import VARIABLES
from webhook.rules.launch.outline import outline_of, unread
from webhook.workloads.trainer.runtime import NODE, STEP_LABEL, TRAINER_STEP

# A runtime has no status, so nobody can store one there, and no digest reads it.
_KEPT_AT = ("status", "outline")


def read_program(runtime: Field) -> Field:
    """Read a whole runtime as a trimmed one is read, so that `check` and the webhook agree."""
    try:
        container, policy = _trainers_container(runtime), runtime["spec", "mlPolicy"]
        given = VARIABLES.values() if policy["torch"] else ()
        outline = runtime[_KEPT_AT].mapping() or outline_of(container, given)
    except Malformed:  # Trainer could not decode it either, which is for other rules to say.
        return Field(unread({"command": True, "args": True}))
    # Flux joins the words into one, and runs that under a launcher of its own.
    return Field(unread(outline) if policy["flux"] else outline, container.path, container.origin)


def kept_of_program(runtime: Json) -> Json:
    outline = read_program(Field(runtime)).value
    return {_KEPT_AT[0]: {_KEPT_AT[1]: outline}} if outline else {}


def _trainers_container(runtime: Field) -> Field:
    containers = (
        container
        for job in runtime["spec", "template", "spec", "replicatedJobs"].each()
        if job["template", "metadata", "labels", STEP_LABEL].text() == TRAINER_STEP
        for container in job["template", "spec", "template", "spec", "containers"].each()
    )
    return next((each for each in containers if each.text_at("name") == NODE), ABSENT)
