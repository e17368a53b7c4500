"""A Job's pods. A JobSet's Jobs are read with the same functions."""

from webhook.kube.fields import Field, Json
from webhook.kube.kinds import Mask, SizeField, whole
from webhook.kube.pod_fields import KEPT_OF_TEMPLATE
from webhook.schemas import vocabulary as v

JOB_NAME_LABELS = ("job-name", "batch.kubernetes.io/job-name")


KEPT_OF_JOB: Mask = {
    **whole("activeDeadlineSeconds parallelism completions completionMode suspend managedBy"),
    "scheduling": True,
    "template": KEPT_OF_TEMPLATE,
}


def parallelism_field(spec: Field) -> SizeField:
    minimum = spec["scheduling", "schedulingPolicy", "gang", "minCount"].path
    return SizeField(spec["parallelism"].path, (spec["completions"].path,), totals=(minimum,))


def job_spec(template: Json) -> Json:
    return v.growing(
        """activeDeadlineSeconds backoffLimit backoffLimitPerIndex managedBy manualSelector
        maxFailedIndexes podFailurePolicy podReplacementPolicy scheduling selector successPolicy
        suspend ttlSecondsAfterFinished""",
        parallelism=v.INTEGER,
        completions=v.INTEGER,
        completionMode=v.STRING,
        template=v.Required(template),
    )


def pods_at_once(spec: Field) -> int:
    parallelism = spec["parallelism"].integer(1)
    return max(min(parallelism, spec["completions"].integer(parallelism)), 0)
