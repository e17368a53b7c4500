"""Trainer's line in the table of systems."""

from webhook.contracts import Completion, Context, Handler, System
from webhook.kube.fields import Field
from webhook.systems.trainer.completing import complete_train_job
from webhook.systems.trainer.kinds import CLUSTER_RUNTIME, RUNTIME, TRAIN_JOB
from webhook.systems.trainer.reading import read_runtime_object, read_train_job


def _complete_runtime(obj: Field, context: Context) -> Completion:
    for scheduler in context.schedulers:
        if scheduler.complete_runtime:
            obj = Field(scheduler.complete_runtime(obj))
    return Completion(obj.value)


TRAINER = System(
    "trainer",
    kinds=(TRAIN_JOB, RUNTIME, CLUSTER_RUNTIME),
    handlers=(
        Handler(CLUSTER_RUNTIME, read_runtime_object, _complete_runtime, order=1),
        Handler(RUNTIME, read_runtime_object, _complete_runtime, order=1),
        Handler(TRAIN_JOB, read_train_job, complete_train_job, keeps_warnings=True, order=2),
    ),
    controller_users=("system:serviceaccount:kubeflow-system:kubeflow-trainer-controller-manager",),
)
