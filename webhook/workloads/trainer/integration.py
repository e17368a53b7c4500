"""Trainer's line in the registry."""

from functools import partial

from webhook.contracts import (
    Adapter,
    Completion,
    Context,
    Handler,
    Operator,
    Overrides,
    Scope,
    Subject,
)
from webhook.kube.fields import Field
from webhook.kube.patch import update
from webhook.planning.pairing import paired
from webhook.planning.views import views_of
from webhook.record.annotations import NO_RECORD
from webhook.record.subjects import subject_of
from webhook.structs import replace
from webhook.workloads.trainer import (
    rules,
    runtime_edits,
)
from webhook.workloads.trainer.kinds import CLUSTER_RUNTIME, RUNTIME, TRAIN_JOB
from webhook.workloads.trainer.merging import read_template, read_train_job
from webhook.workloads.trainer.overrides import (
    NOT_INJECTED,
    shared_path,
    with_entries_restored,
    with_injection,
)
from webhook.workloads.trainer.runtime_edits import RuntimeEdit
from webhook.workloads.trainer.schema import RUNTIME_SCHEMA, TRAIN_JOB_SCHEMA

_SCOPE = Scope(of_controllers="warned")


def _read_runtime(obj: Field, context: Context) -> Subject:
    template = paired(read_template(obj, context), context)
    subject = subject_of(template, views_of(template, context), NO_RECORD, context)
    return replace(subject, parts=(*subject.parts, RuntimeEdit(obj)))


def _complete_runtime(obj: Field, _: Context) -> Completion:
    """Fill in what Trainer's CRD does, so that `check` shows it too."""
    at = obj["spec", "podGroupPolicy", "volcano", "networkTopology"]
    defaults = {"mode": "hard"} | (
        {} if at["highestTierName"].text() else {"highestTierAllowed": 1}
    )
    missing = {key: value for key, value in defaults.items() if at and not at[key]}
    return Completion(update(obj.value, at.path, missing))


TRAINER = Operator(
    name="trainer",
    kinds=(TRAIN_JOB, RUNTIME, CLUSTER_RUNTIME),
    adapters=(
        Adapter(
            TRAIN_JOB,
            TRAIN_JOB_SCHEMA,
            read_train_job,
            restore=with_entries_restored,
            overrides=Overrides(
                partial(read_train_job, with_ours=False), with_injection, shared_path
            ),
            completes_pod_group=True,
            always_keeps_warnings=True,
            scope=_SCOPE,
        ),
    ),
    handlers=tuple(
        Handler(
            kind,
            RUNTIME_SCHEMA,
            _read_runtime,
            _complete_runtime,
            order=1,
            scope=_SCOPE,
            is_limited=False,
        )
        for kind in (CLUSTER_RUNTIME, RUNTIME)
    ),
    note_rules=(NOT_INJECTED,),
    checks=(
        rules.runtime_missing,
        rules.runtime_unknown,
        rules.override_target_missing,
        rules.resources_not_applied,
        rules.claims_dropped,
        runtime_edits.runtime_edit_over_limit,
    ),
    controller_users=(
        "system:serviceaccount:kubeflow-system:kubeflow-trainer-controller-manager",
        "system:serviceaccount:kubeflow:kubeflow-trainer-controller-manager",
    ),
)
