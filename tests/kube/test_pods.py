"""Pod defaulting and validation, compared with the real API server's."""

import pytest

from sandbox.processes import wait_for
from sandbox.programs import kubernetes_minor
from tests.support import (
    GPU,
    errors,
    make,
    node,
    policy,
    reviewed,
    runtime,
    stage,
    train_job,
    warnings,
)
from webhook.kube.fields import Field
from webhook.kube.pods import effective_request, read_pod
from webhook.kube.resources import render


def container(name="node", requests=None, limits=None, **fields):
    resources = {"requests": requests or {}, "limits": limits or {}}
    return {"name": name, "image": "train:1", "resources": resources, **fields}


def one(requests=None, limits=None, **spec):
    return {"containers": [container("node", requests, limits)], **spec}


def limit_range(kind="Container", **item):
    return make("v1", "LimitRange", "bounds", spec={"limits": [{"type": kind, **item}]})


SIDECAR = container("side", {"cpu": "1"}, restartPolicy="Always")
INIT = container("init", {"cpu": "4"})
KATA = make(
    "node.k8s.io/v1", "RuntimeClass", "kata", handler="kata", overhead={"podFixed": {"cpu": "250m"}}
)
CPU_2 = {"cpu": "2"}

# The pod, what else is in the cluster, and its request, or None if it is refused.
PODS = {
    "limits stand in": (one(None, {"cpu": "2", GPU: "8"}), [], {"cpu": "2", GPU: "8"}),
    "an explicit 0 stays": (one({"cpu": "0"}, CPU_2), [], {}),
    "rounded up to a milli": (one({"cpu": "0.1m"}), [], {"cpu": "1m"}),
    "sidecar, then init": (one(CPU_2, initContainers=[SIDECAR, INIT]), [], {"cpu": "5"}),
    "init, then sidecar": (one(CPU_2, initContainers=[INIT, SIDECAR]), [], {"cpu": "4"}),
    "pod-level request": (one(CPU_2, resources={"requests": {"cpu": "6"}}), [], {"cpu": "6"}),
    "pod-level limit": (
        one(CPU_2, resources={"limits": {"cpu": "6", "memory": "1Gi"}}),
        [],
        {"cpu": "2", "memory": "1Gi"},
    ),
    "pod-level limit and a LimitRange": (
        one(resources={"limits": {"cpu": "6"}}),
        [limit_range(defaultRequest={"cpu": "1"})],
        {"cpu": "6"},
    ),
    "overhead": (one(CPU_2, runtimeClassName="kata"), [KATA], {"cpu": "2250m"}),
    "default from max": (one(), [limit_range(max=CPU_2)], CPU_2),
    "default request from min": (one(), [limit_range(min=CPU_2)], CPU_2),
    "own limit beats defaultRequest": (
        one(None, CPU_2),
        [limit_range(defaultRequest={"cpu": "1"})],
        CPU_2,
    ),
    "hugepages": (one(CPU_2, {"hugepages-2Mi": "4Mi"}), [], {"cpu": "2", "hugepages-2Mi": "4Mi"}),
    "a native resource needs no limit": (
        one({"kubernetes.io/x": "500m"}),
        [],
        {"kubernetes.io/x": "500m"},
    ),
    "request above limit": (one({"cpu": "3"}, CPU_2), [], None),
    "device without a limit": (one({GPU: "1"}), [], None),
    "device below its limit": (one({GPU: "1"}, {GPU: "2"}), [], None),
    "half a device": (one(None, {GPU: "500m"}), [], None),
    "unqualified name": (one(None, {"gpu": "1"}), [], None),
    "quota-style name": (one(None, {f"requests.{GPU}": "1"}), [], None),
    "hugepages without a limit": (one({"cpu": "1", "hugepages-2Mi": "4Mi"}), [], None),
    "hugepages alone": (one(None, {"hugepages-2Mi": "4Mi"}), [], None),
    "half a page": (one(CPU_2, {"hugepages-2Mi": "3Mi"}), [], None),
    "negative": (one({"cpu": "-1"}), [], None),
    "pod-level device": (one(resources={"limits": {GPU: "1"}}), [], None),
    "pod-level request below containers": (
        one(CPU_2, resources={"requests": {"cpu": "1"}}),
        [],
        None,
    ),
    "container limit above the pod's": (
        one({"cpu": "1"}, {"cpu": "4"}, resources={"limits": CPU_2}),
        [],
        None,
    ),
    "overhead without a class": (one(overhead=CPU_2), [], None),
    "overhead other than the class's": (one(overhead=CPU_2, runtimeClassName="kata"), [KATA], None),
    "missing class": (one(runtimeClassName="katta"), [KATA], None),
    "default limit below the request": (one({"cpu": "4"}), [limit_range(default=CPU_2)], None),
    "above the maximum": (one(None, {"cpu": "4"}), [limit_range(max=CPU_2)], None),
    "below the minimum": (one({"cpu": "1"}), [limit_range(min=CPU_2)], None),
    "ratio": (one({"cpu": "1"}, {"cpu": "4"}), [limit_range(maxLimitRequestRatio=CPU_2)], None),
    "ratio just met": (one(CPU_2, {"cpu": "4"}), [limit_range(maxLimitRequestRatio=CPU_2)], CPU_2),
    "above the pod maximum": (
        one(None, CPU_2, initContainers=[container("init", None, {"cpu": "4"})]),
        [limit_range("Pod", max={"cpu": "3"})],
        None,
    ),
}


@pytest.mark.parametrize(("spec", "cluster", "expected"), PODS.values(), ids=PODS)
def test_a_pod_is_sized_or_refused(spec, cluster, expected):
    result = reviewed(train_job(1, {}), runtime(stage(pod=spec)), *cluster)
    if expected is None:
        assert errors(result)
    else:
        assert errors(result) == []
        assert render(result.subject.gangs[0].min_resources) == expected


@pytest.mark.parametrize(("spec", "cluster", "expected"), PODS.values(), ids=PODS)
def test_the_api_server_does_the_same(spec, cluster, expected, plane, store):
    if spec is PODS["pod-level limit and a LimitRange"][0] and kubernetes_minor() >= 37:
        expected = {"cpu": "1"}
    store(*cluster)
    pod = make("v1", "Pod", "pod", spec=spec)

    def agrees():
        answer = plane.call("POST", plane.collection(pod, "team-a") + "?dryRun=All", pod)
        stored = answer.ok and read_pod(Field(answer.body["spec"]))
        return (render(effective_request(stored)) if stored else None) == expected

    # Its admission plugins read LimitRanges from a cache.
    assert wait_for(agrees, "the same answer", 15)


def test_a_size_that_depends_on_the_release_denies_nothing():
    bounds, fixed = limit_range(defaultRequest={"cpu": "1"}), policy(fixedCapacity=True)

    def said(spec):
        result = reviewed(train_job(1, {}), runtime(stage(pod=spec)), bounds, fixed, node("a"))
        return errors(result), warnings(result)

    large, too_large = {"cpu": "1000"}, ["gang-does-not-fit"]
    assert said(one(resources={"limits": large})) == ([], too_large)
    assert said(one(resources={"limits": large, "requests": large})) == (too_large, [])
    # Before 1.37 the second container's default takes the two over the pod's implied request.
    two = one(CPU_2, resources={"limits": {"cpu": "6"}})
    two["containers"].append({"name": "logs", "image": "logs:1"})
    assert said(two) == ([], ["pod-resources-invalid"])
