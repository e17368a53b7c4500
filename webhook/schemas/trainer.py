"""The `spec` of Trainer's kinds, in releases 2.1 to 2.3."""

from webhook.kube.fields import Json
from webhook.schemas.vocabulary import (
    AFFINITY,
    BOOLEAN,
    ENV,
    INT_OR_STRING,
    INTEGER,
    NAME,
    POD_SPEC,
    RESOURCES,
    STRING,
    STRING_MAP,
    STRINGS,
    TEMPLATE_METADATA,
    TOLERATIONS,
    Required,
    closed,
    growing,
    list_of,
    one_of,
)

_ENV = list_of(ENV["items"], "name")
_CONTAINER_PATCHES = list_of(
    closed("securityContext volumeMounts", name=Required(NAME), env=_ENV), "name"
)
_POD_PATCH = closed(
    "imagePullSecrets schedulingGates securityContext terminationGracePeriodSeconds volumes",
    containers=_CONTAINER_PATCHES,
    initContainers=_CONTAINER_PATCHES,
    serviceAccountName=STRING,
    nodeSelector=STRING_MAP,
    affinity=AFFINITY,
    tolerations=TOLERATIONS,
)
_JOB_PATCH = closed(
    metadata=TEMPLATE_METADATA,
    spec=closed(template=closed(metadata=TEMPLATE_METADATA, spec=_POD_PATCH)),
)
_JOBSET_PATCH = closed(
    metadata=TEMPLATE_METADATA,
    spec=closed(replicatedJobs=list_of(closed(name=Required(NAME), template=_JOB_PATCH), "name")),
)
_INITIALIZER = closed(storageUri=STRING, env=_ENV, secretRef=closed(name=STRING))


def _train_job(processes: Json, **overrides: Json) -> Json:
    return closed(
        runtimeRef=Required(closed(name=Required(NAME), apiGroup=STRING, kind=STRING)),
        trainer=closed(
            image=STRING,
            command=STRINGS,
            args=STRINGS,
            env=_ENV,
            numNodes=INTEGER,
            numProcPerNode=processes,
            resourcesPerNode=RESOURCES,
        ),
        initializer=closed(dataset=_INITIALIZER, model=_INITIALIZER),
        suspend=BOOLEAN,
        managedBy=STRING,
        **overrides,
    )


_UP_TO_2_1 = {
    "labels": STRING_MAP,
    "annotations": STRING_MAP,
    "podTemplateOverrides": list_of(
        closed(
            targetJobs=Required(list_of(closed(name=Required(NAME)))),
            metadata=TEMPLATE_METADATA,
            spec=_POD_PATCH,
        )
    ),
}
_FROM_2_2 = {
    "activeDeadlineSeconds": {**INTEGER, "minimum": 1},
    "runtimePatches": list_of(
        closed(
            manager=Required(NAME),
            time=STRING,
            trainingRuntimeSpec=closed(template=_JOBSET_PATCH),
        ),
        "manager",
    ),
}
TRAIN_JOB_2_1 = _train_job({INT_OR_STRING: True}, **_UP_TO_2_1)
TRAIN_JOB_2_2 = _train_job(INTEGER, **_FROM_2_2)
TRAIN_JOB = _train_job({INT_OR_STRING: True}, **_UP_TO_2_1, **_FROM_2_2)

_JOB = growing(
    """activeDeadlineSeconds backoffLimit backoffLimitPerIndex managedBy manualSelector
    maxFailedIndexes podFailurePolicy podReplacementPolicy selector successPolicy suspend
    ttlSecondsAfterFinished""",
    parallelism=INTEGER,
    completions=INTEGER,
    completionMode=STRING,
    template=Required(closed(metadata=TEMPLATE_METADATA, spec=POD_SPEC)),
)
_REPLICATED_JOB = closed(
    name=Required(STRING),
    groupName=STRING,
    replicas=INTEGER,
    dependsOn=list_of(
        closed(name=Required(STRING), status=Required(one_of("Ready", "Complete"))), "name"
    ),
    template=Required(closed(metadata=TEMPLATE_METADATA, spec=_JOB)),
)
_JOBSET = closed(
    """coordinator failurePolicy managedBy network successPolicy suspend ttlSecondsAfterFinished
    volumeClaimPolicies""",
    replicatedJobs=list_of(_REPLICATED_JOB, "name"),
    startupPolicy=closed(startupPolicyOrder=Required(one_of("AnyOrder", "InOrder"))),
)
RUNTIME = closed(
    mlPolicy=closed(
        numNodes=INTEGER,
        torch=closed("elasticPolicy envInjection", numProcPerNode={INT_OR_STRING: True}),
        mpi=closed(
            "mpiImplementation sshAuthMountPath", numProcPerNode=INTEGER, runLauncherAsNode=BOOLEAN
        ),
        flux=closed(numProcPerNode=INTEGER),
        jax=closed(),
        xgboost=closed(),
    ),
    podGroupPolicy=closed(
        coscheduling=closed(scheduleTimeoutSeconds=INTEGER),
        volcano=closed(
            networkTopology=closed(mode=one_of("hard", "soft"), highestTierAllowed=INTEGER)
        ),
    ),
    template=closed(metadata=TEMPLATE_METADATA, spec=_JOBSET),
)
