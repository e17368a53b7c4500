"""The `spec` of each kind, for a `check` that has no CRD."""

from webhook.contracts import SpecSchema
from webhook.kube.fields import Json
from webhook.schemas import vocabulary as v
from webhook.workloads.kubeflow.kinds import (
    JAX,
    MPI,
    PADDLE,
    PYTORCH,
    TENSORFLOW,
    XGBOOST,
    Framework,
)

_REPLICA_SPEC = v.growing(replicas=v.INTEGER, restartPolicy=v.STRING, template=v.POD_TEMPLATE)
_RUN_POLICY = v.growing(
    "activeDeadlineSeconds backoffLimit ttlSecondsAfterFinished",
    cleanPodPolicy=v.STRING,
    managedBy=v.STRING,
    suspend=v.BOOLEAN,
    schedulingPolicy=v.growing(
        minAvailable=v.INTEGER,
        minResources=v.RESOURCE_LIST,
        priorityClass=v.STRING,
        queue=v.STRING,
        scheduleTimeoutSeconds=v.INTEGER,
    ),
)
# The CRDs refuse a bare 0.5, but Kueue's webhook rewrites it as 500m before they see it.
_REPLICA_SPEC, _RUN_POLICY = map(v.with_any_quantity, (_REPLICA_SPEC, _RUN_POLICY))
_ADVICE = {
    "spec.schedulingPolicy": "It belongs under runPolicy.",
    "spec.suspend": "It belongs under runPolicy.",
    "spec.minAvailable": "It belongs under runPolicy.schedulingPolicy.",
    "spec.queue": "It belongs under runPolicy.schedulingPolicy.",
    "spec.schedulerName": "It belongs in each role's pod template.",
}


def _elastic_policy(others: str = "") -> Json:
    return v.growing(f"maxRestarts metrics {others}", minReplicas=v.INTEGER, maxReplicas=v.INTEGER)


def _schema(framework: Framework, others: str = "", **fields: Json) -> SpecSchema:
    specs = {framework.specs_key: v.Required(v.map_of(_REPLICA_SPEC))}
    spec = v.growing(others, runPolicy=_RUN_POLICY, **specs, **fields)
    return SpecSchema(spec, advice=_ADVICE)


SCHEMAS = {
    # One schema serves both versions. Only v1 has cleanPodPolicy and mainContainer here.
    MPI.kind: _schema(
        MPI,
        "cleanPodPolicy mainContainer sshAuthMountPath",
        slotsPerWorker=v.INTEGER,
        runLauncherAsWorker=v.BOOLEAN,
        launcherCreationPolicy=v.STRING,
        mpiImplementation=v.STRING,
    ),
    PYTORCH.kind: _schema(
        PYTORCH,
        nprocPerNode=v.STRING,
        elasticPolicy=_elastic_policy(
            "nProcPerNode rdzvBackend rdzvConf rdzvHost rdzvId rdzvPort standalone"
        ),
    ),
    TENSORFLOW.kind: _schema(TENSORFLOW, "successPolicy", enableDynamicWorker=v.BOOLEAN),
    XGBOOST.kind: _schema(XGBOOST),
    PADDLE.kind: _schema(PADDLE, elasticPolicy=_elastic_policy()),
    JAX.kind: _schema(JAX),
}
