"""The `spec` of each kind. KubeRay adds fields in every release, so unknown ones pass."""

from webhook.contracts import SpecSchema
from webhook.schemas import vocabulary as v

_HEAD = v.growing(
    "enableIngress headService ingressOptions labels resources serviceType",
    rayStartParams=v.STRING_MAP,
    template=v.Required(v.POD_TEMPLATE),
)
_WORKER_GROUP = v.growing(
    "idleTimeoutSeconds labels priority resources scaleStrategy",
    groupName=v.Required(v.STRING),
    replicas=v.INTEGER,
    minReplicas=v.INTEGER,
    maxReplicas=v.INTEGER,
    numOfHosts=v.INTEGER,
    suspend=v.BOOLEAN,
    rayStartParams=v.STRING_MAP,
    template=v.Required(v.POD_TEMPLATE),
)
_AUTOSCALER = v.growing(
    """args command env envFrom idleTimeoutSeconds image imagePullPolicy securityContext
    upscalingMode version volumeMounts""",
    resources=v.RESOURCES,
)
_CLUSTER = v.growing(
    """authOptions gcsFaultToleranceOptions headServiceAnnotations historyServerOptions
    networkPolicy tlsOptions upgradeStrategy""",
    rayVersion=v.STRING,
    managedBy=v.STRING,
    suspend=v.BOOLEAN,
    enableInTreeAutoscaling=v.BOOLEAN,
    autoscalerOptions=_AUTOSCALER,
    headGroupSpec=v.Required(_HEAD),
    workerGroupSpecs=v.list_of(_WORKER_GROUP),
)

CLUSTER_SCHEMA = SpecSchema(_CLUSTER)
JOB_SCHEMA = SpecSchema(
    v.growing(
        """activeDeadlineSeconds backoffLimit deletionStrategy entrypoint entrypointNumCpus
        entrypointNumGpus entrypointResources jobId metadata preRunningDeadlineSeconds
        runtimeEnvYAML submitterConfig ttlSecondsAfterFinished""",
        managedBy=v.STRING,
        suspend=v.BOOLEAN,
        shutdownAfterJobFinishes=v.BOOLEAN,
        submissionMode=v.STRING,
        submitterPodTemplate=v.POD_TEMPLATE,
        clusterSelector=v.STRING_MAP,
        rayClusterSpec=_CLUSTER,
    )
)
SERVICE_SCHEMA = SpecSchema(
    v.growing(
        """deploymentUnhealthySecondThreshold excludeHeadPodFromServeSvc
        rayClusterDeletionDelaySeconds serveConfigV2 serveService serviceUnhealthySecondThreshold
        upgradeStrategy""",
        managedBy=v.STRING,
        suspend=v.BOOLEAN,
        rayClusterConfig=_CLUSTER,
    )
)
