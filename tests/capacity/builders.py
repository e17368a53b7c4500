"""Jobs on Kubernetes' own scheduler, and the objects that stand in their way."""

from tests.support import GPU, TODAY, make, node, policy, reviewed
from webhook import Request
from webhook.engine.admission import review
from webhook.engine.environment import context_of, environment_of
from webhook.model.topology import Constraint
from webhook.planning.proving import doubt_about

HOST, RACK = "kubernetes.io/hostname", "example.com/rack"
MUST = "requiredDuringSchedulingIgnoredDuringExecution"
MISFIT = "gang-does-not-fit"
DRIVER = "gpu.example.com"
FIXED = policy(
    "fixed",
    fixedCapacity=True,
    operators={"PyTorchJob": "none"},
    topology={"levels": [{"name": "rack", "nodeLabel": RACK}]},
)


def machine(name, rack="a", labels=None, room=None, **spec):
    """It has 16 CPUs and 8 GPUs."""
    return node(
        name, {HOST: name, RACK: rack, **(labels or {})}, {"cpu": "16", **(room or {})}, **spec
    )


def template(limits=None, labels=None, container=None, **spec):
    resources = {"limits": {GPU: "8"} if limits is None else limits}
    main = {"name": "pytorch", "image": "train:1", "resources": resources, **(container or {})}
    return {
        "metadata": {"labels": labels or {"app": "train"}},
        "spec": {"containers": [main], **spec},
    }


def job(workers=2, master=None, **fields):
    roles = {"Worker": {"replicas": workers, "template": template(**fields)}}
    roles |= {"Master": {"replicas": 1, "template": master}} if master else {}
    spec = {"pytorchReplicaSpecs": roles}
    return make("kubeflow.org/v1", "PyTorchJob", "train", {"namespace": "team-a"}, spec=spec)


def judged(obj, *cluster):
    return reviewed(obj, FIXED, *cluster)


def doubt(obj, *cluster):
    """Return why the job is not proved to start in one rack, or None if it is."""
    request, environment = Request(obj), environment_of([FIXED, *cluster], namespace="team-a")
    (gang,) = review(request, environment, TODAY).subject.gangs
    context = context_of(request, environment, TODAY)
    objection = doubt_about(gang, Constraint(gang.topology.level("rack")), context)
    return objection and objection.message


def daemon_set(name="agent", cpu="2", **fields):
    spec = {"template": template({"cpu": cpu}, **fields)}
    return make("apps/v1", "DaemonSet", name, {"namespace": "kube-system"}, spec=spec)


def priority_class(name, value, **fields):
    return make("scheduling.k8s.io/v1", "PriorityClass", name, value=value, **fields)


def selectors(*expressions):
    return [{"cel": {"expression": each}} for each in expressions]


def device_class(name=DRIVER, expression=f'device.driver == "{DRIVER}"', **spec):
    spec = {"selectors": selectors(expression), **spec}
    return make("resource.k8s.io/v1", "DeviceClass", name, spec=spec)


def resource_slice(on, count=4, memory="80Gi", pool=None, device=None, driver=DRIVER):
    attributes = {"model": {"string": "big"}, "uuid": {"string": "0"}}
    one = {"attributes": attributes, "capacity": {"memory": {"value": memory}}, **(device or {})}
    spec = {
        "driver": driver,
        "nodeName": on,
        "pool": {"name": on, "generation": 1, "resourceSliceCount": 1, **(pool or {})},
        "devices": [{"name": f"d{index}", **one} for index in range(count)],
    }
    name = f"{on}-{driver}-{spec['pool']['generation']}"
    return make("resource.k8s.io/v1", "ResourceSlice", name, spec=spec)


def exactly(count=4, *expressions, of=DRIVER, **fields):
    request = {"deviceClassName": of, "count": count, "selectors": selectors(*expressions)}
    return {"name": "gpus", "exactly": request | fields}


def claim_template(*requests, name="gpus", namespace="team-a", **devices):
    spec = {"spec": {"devices": {"requests": list(requests), **devices}}}
    return make(
        "resource.k8s.io/v1", "ResourceClaimTemplate", name, {"namespace": namespace}, spec=spec
    )


def claims(*names, key="resourceClaimTemplateName"):
    return [{"name": name, key: name} for name in names]


def claiming(workers=2, name="gpus", **fields):
    return job(workers, limits={"cpu": "1"}, resourceClaims=claims(name, **fields))
