"""Small CRDs that stand in for the upstream ones, with only what gangkeeper reads of those."""

from webhook.definitions.schema import GANG_KIND, gang_kind_crd
from webhook.kube.fields import Json, dotted
from webhook.kube.kinds import Kind
from webhook.policy.schema import GANG_POLICY, policy_crd
from webhook.registry import BUILT_IN


def _object(**properties: Json) -> Json:
    listed = {"properties": properties} if properties else {}
    return {"type": "object", "x-kubernetes-preserve-unknown-fields": True, **listed}


def _string(default: str) -> Json:
    return {"type": "string", "default": default}


def _list(**of_items: Json) -> Json:
    return {"type": "array", "items": _object(**of_items)}


_TEXT = {"type": "string"}
_RUNTIME_TOPOLOGY = _object(
    mode=_string("hard"), highestTierAllowed={"type": "integer", "default": 1}
)
_RUNTIME = _object(podGroupPolicy=_object(volcano=_object(networkTopology=_RUNTIME_TOPOLOGY)))
_SPECS = {
    "jobs.batch.volcano.sh": _object(
        queue=_string("default"), networkTopology=_object(mode=_string("hard"))
    ),
    "trainingruntimes.trainer.kubeflow.org": _RUNTIME,
    "clustertrainingruntimes.trainer.kubeflow.org": _RUNTIME,
    "trainjobs.trainer.kubeflow.org": _object(
        runtimeRef=_object(
            apiGroup=_string("trainer.kubeflow.org"), kind=_string("ClusterTrainingRuntime")
        ),
        suspend={"type": "boolean", "default": False},
        runtimePatches=_list(),
    ),
    "podgroups.scheduling.volcano.sh": _object(
        queue=_string("default"), networkTopology=_object(mode=_string("hard"))
    ),
    # Without these fields, their CRDs would look like those of releases that are too old.
    "podgroups.scheduling.run.ai": _object(
        preemptibility=_TEXT, subGroups=_list(name=_TEXT | {"pattern": ".*"})
    ),
    "podcliquesets.grove.io": _object(template=_object(topologyConstraint=_object(pack=_object()))),
    "rayclusters.ray.io": _object(authOptions=_object(), upgradeStrategy=_object()),
    "rayjobs.ray.io": _object(
        deletionStrategy=_object(), preRunningDeadlineSeconds={"type": "integer"}
    ),
    "rayservices.ray.io": _object(managedBy=_TEXT),
}
_WITHOUT_STATUS_SUBRESOURCE = ("podgroups.scheduling.volcano.sh",)


def small_crd(kind: Kind) -> Json:
    schema = _object(spec=_SPECS.get(kind.resource, _object()), status=_object())
    status: Json = (
        {} if kind.resource in _WITHOUT_STATUS_SUBRESOURCE else {"subresources": {"status": {}}}
    )
    if kind.scale_path:
        paths = {"specReplicasPath": f".{dotted(kind.scale_path)}"}
        status["subresources"]["scale"] = paths | {"statusReplicasPath": ".status.replicas"}
    versions = [
        {
            "name": name,
            "served": True,
            "storage": index == 0,
            "schema": {"openAPIV3Schema": schema},
            **status,
        }
        for index, name in enumerate(kind.versions)
    ]
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": kind.resource},
        "spec": {
            "group": kind.group,
            "scope": "Namespaced" if kind.namespaced else "Cluster",
            "names": {"kind": kind.name, "plural": kind.plural},
            "versions": versions,
        },
    }


def small_crds() -> list[Json]:
    """One for every custom kind that gangkeeper knows, and the real ones of its own."""
    custom = [
        kind
        for kind in BUILT_IN.kinds.values()
        if "." in kind.group and not kind.group.endswith(".k8s.io")
    ]
    own = {GANG_POLICY: policy_crd, GANG_KIND: gang_kind_crd}
    return [own[kind]() if kind in own else small_crd(kind) for kind in custom]
