"""The `spec` of Trainer's kinds, in releases 2.1 to 2.3."""

from webhook.cluster.state import Lookups
from webhook.contracts import SpecSchema
from webhook.kube.fields import Json
from webhook.model.request import Settings
from webhook.schemas import vocabulary as v
from webhook.workloads.jobset.schema import JOBSET_SPEC
from webhook.workloads.trainer.kinds import RUNTIME_PATCHES, installed_version

_ENV = v.list_of(v.ENV["items"], "name")
_CONTAINER_PATCHES = v.list_of(
    v.closed("securityContext", name=v.Required(v.NAME), env=_ENV, volumeMounts=v.VOLUME_MOUNTS),
    "name",
)
_POD_PATCH = v.closed(
    "imagePullSecrets schedulingGates securityContext terminationGracePeriodSeconds",
    volumes=v.VOLUMES,
    containers=_CONTAINER_PATCHES,
    initContainers=_CONTAINER_PATCHES,
    serviceAccountName=v.STRING,
    nodeSelector=v.STRING_MAP,
    affinity=v.AFFINITY,
    tolerations=v.TOLERATIONS,
)
_JOB_PATCH = v.closed(
    metadata=v.TEMPLATE_METADATA,
    spec=v.closed(template=v.closed(metadata=v.TEMPLATE_METADATA, spec=_POD_PATCH)),
)
_JOBSET_PATCH = v.closed(
    metadata=v.TEMPLATE_METADATA,
    spec=v.closed(
        replicatedJobs=v.list_of(v.closed(name=v.Required(v.NAME), template=_JOB_PATCH), "name")
    ),
)
_INITIALIZER = v.closed(storageUri=v.STRING, env=_ENV, secretRef=v.closed(name=v.STRING))


def _train_job(processes: Json, **overrides: Json) -> Json:
    return v.closed(
        runtimeRef=v.Required(v.closed(name=v.Required(v.NAME), apiGroup=v.STRING, kind=v.STRING)),
        trainer=v.closed(
            image=v.STRING,
            command=v.STRINGS,
            args=v.STRINGS,
            env=_ENV,
            numNodes=v.INTEGER,
            numProcPerNode=processes,
            resourcesPerNode=v.RESOURCES,
        ),
        initializer=v.closed(dataset=_INITIALIZER, model=_INITIALIZER),
        suspend=v.BOOLEAN,
        managedBy=v.STRING,
        **overrides,
    )


_UP_TO_2_1 = {
    "labels": v.STRING_MAP,
    "annotations": v.STRING_MAP,
    "podTemplateOverrides": v.list_of(
        v.closed(
            targetJobs=v.Required(v.list_of(v.closed(name=v.Required(v.NAME)))),
            metadata=v.TEMPLATE_METADATA,
            spec=_POD_PATCH,
        )
    ),
}
_FROM_2_2 = {
    "activeDeadlineSeconds": {**v.INTEGER, "minimum": 1},
    "runtimePatches": v.list_of(
        v.closed(
            manager=v.Required(v.NAME),
            time=v.STRING,
            trainingRuntimeSpec=v.closed(template=_JOBSET_PATCH),
        ),
        "manager",
    ),
}
_TRAIN_JOB_2_1 = _train_job({v.INT_OR_STRING: True}, **_UP_TO_2_1)
_TRAIN_JOB_2_2 = _train_job(v.INTEGER, **_FROM_2_2)


_RUNTIME = v.closed(
    mlPolicy=v.closed(
        numNodes=v.INTEGER,
        torch=v.closed("elasticPolicy envInjection", numProcPerNode={v.INT_OR_STRING: True}),
        mpi=v.closed(
            "mpiImplementation sshAuthMountPath",
            numProcPerNode=v.INTEGER,
            runLauncherAsNode=v.BOOLEAN,
        ),
        flux=v.closed(numProcPerNode=v.INTEGER),
        jax=v.closed(),
        xgboost=v.closed(),
    ),
    podGroupPolicy=v.closed(
        coscheduling=v.closed(scheduleTimeoutSeconds=v.INTEGER),
        volcano=v.closed(
            networkTopology=v.closed(mode=v.one_of("hard", "soft"), highestTierAllowed=v.INTEGER)
        ),
    ),
    template=v.closed(metadata=v.TEMPLATE_METADATA, spec=JOBSET_SPEC),
)


_TOPOLOGY = (
    "Set the annotation gangkeeper.dev/topology-required or gangkeeper.dev/topology-preferred, "
    "or podGroupPolicy.volcano.networkTopology in the runtime."
)
_COMPUTED = "Remove it. gangkeeper works it out from spec.trainer.numNodes and resourcesPerNode."
_SINCE_2_2 = "From Trainer 2.2 on, use spec.runtimePatches."
# People expect these fields because a neighbouring kind, or another release, has them.
_ADVICE = {
    **dict.fromkeys(("spec.podTemplateOverrides", "spec.labels", "spec.annotations"), _SINCE_2_2),
    "spec.podSpecOverrides": f"In Trainer 2.1, use spec.podTemplateOverrides. {_SINCE_2_2}",
    "spec.runtimePatches": "Before Trainer 2.2, use spec.podTemplateOverrides.",
    **dict.fromkeys(("networkTopology", "highestTierAllowed", "topologyConstraint"), _TOPOLOGY),
    **dict.fromkeys(("minMember", "minResources"), _COMPUTED),
    "podGroupPolicy": "It belongs in the spec of the job's runtime.",
    "queue": "Name the queue in the label or annotation that your scheduler reads.",
    "replicas": "Set spec.trainer.numNodes.",
}


def _installed(cluster: Lookups, settings: Settings) -> Json | None:
    version = installed_version(cluster, settings)
    return version and (_TRAIN_JOB_2_1 if version < RUNTIME_PATCHES else _TRAIN_JOB_2_2)


TRAIN_JOB_SCHEMA = SpecSchema(
    _train_job({v.INT_OR_STRING: True}, **_UP_TO_2_1, **_FROM_2_2), _installed, _ADVICE
)
RUNTIME_SCHEMA = SpecSchema(
    _RUNTIME, advice={"highestTierName": "Trainer takes only a number: use highestTierAllowed."}
)
