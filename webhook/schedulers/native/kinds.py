"""The kinds of native gangs, in all their versions."""

from webhook.kube.kinds import Kind, SizeField, keeping
from webhook.schemas import vocabulary as v

NAME = "native"
_trim = keeping(("uid", "labels", "annotations", "ownerReferences"), spec=True)
_VERSIONS = ("v1beta1", "v1alpha3", "v1alpha2")
WORKLOAD = Kind(
    "scheduling.k8s.io",
    (*_VERSIONS, "v1alpha1"),
    "Workload",
    "workloads",
    True,
    _trim,
    can_wait=False,
)
POD_GROUP = Kind(
    "scheduling.k8s.io",
    _VERSIONS,
    "PodGroup",
    "podgroups",
    True,
    _trim,
    named_by=("podGroupName",),
    # From 1.37 the Job controller makes one for every Job, and a plain Job never waits for us.
    unreviewed_names="-pgt-0-[4-9bcdf]+$",
    size_fields=lambda _: [SizeField(("spec", "schedulingPolicy", "gang", "minCount"))],
)
_POLICY = v.growing("basic", gang=v.growing(minCount=v.Required(v.INTEGER)))
_GROUP = {
    "schedulingPolicy": _POLICY,
    "schedulingConstraints": v.growing(topology=v.list_of(v.growing(key=v.Required(v.STRING)))),
}
_UNREAD = "disruptionMode preemptionPolicy priority priorityClassName resourceClaims"
GROUP_SPEC = v.growing(
    f"{_UNREAD} parentCompositePodGroupName podGroupTemplateRef workloadRef", **_GROUP
)
WORKLOAD_SPEC = v.growing(
    "controllerRef compositePodGroupTemplates",
    podGroups=v.list_of(v.growing(name=v.Required(v.NAME), policy=_POLICY), "name"),
    podGroupTemplates=v.list_of(v.growing(_UNREAD, name=v.Required(v.NAME), **_GROUP), "name"),
)
