"""A job that is still inside another object, and will be created later."""

from collections.abc import Iterator

from webhook.contracts import Context
from webhook.kube.fields import Field
from webhook.model.wording import quoted
from webhook.model.workload import Workload
from webhook.rules.confinement import Component
from webhook.structs import Part, replace


def parts_once_made(job: Workload, context: Context) -> Iterator[Part]:
    """Yield its gangs as a scheduler will see them, once it is made and completed."""
    handler, obj = context.registry.handlers[job.kind.group, job.kind.name], job.obj.value
    own = replace(context, request=context.request.about(obj, None))
    if handler.complete and context.policy.mutates:
        obj = handler.complete(Field(obj), own).object
    made = Field(obj, (), f"{job.kind.name} {quoted(job.name)}")
    subject = handler.read(made, own)
    yield from (gang for gang in subject.gangs if gang.scheduler)
    yield Component(subject)
