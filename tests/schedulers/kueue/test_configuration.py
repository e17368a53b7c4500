"""The jobs that Kueue manages, by its own ConfigMap."""

import json

import pytest

from tests.pairs import Pair
from tests.questions.builders import ask
from tests.schedulers.kueue.builders import LABEL, local_queue, with_topology
from tests.support import (
    errors,
    finding,
    gangkeeper,
    make,
    none_of,
    policy,
    queue,
    reviewed,
    warnings,
    write,
)
from tests.workloads.test_job import job, template
from webhook.kube.patch import put

AS_SHIPPED = ["batch/job", "ray.io/raycluster", "jobset.x-k8s.io/jobset", "pod"]
RUN_TIME = "kueue.x-k8s.io/max-exec-time-seconds"


def configured(*more, namespace="kueue-system", external=(), **conf):
    conf["integrations"] = {"frameworks": [*AS_SHIPPED, *more], "externalFrameworks": external}
    data = {"controller_manager_config.yaml": json.dumps(conf)}
    return make("v1", "ConfigMap", "kueue-manager-config", {"namespace": namespace}, data=data)


def queued(kind, pods=2):
    return Pair(kind, "kueue").build(pods)


@pytest.mark.parametrize(
    "known",
    [
        [],
        [configured("kubeflow.org/pytorchjob")],
        [configured(external=["PyTorchJob.v1.kubeflow.org"])],
        [configured(namespace="team-a")],
        [put(configured(), ("data", "controller_manager_config.yaml"), "{")],
    ],
)
def test_a_kind_is_taken_to_be_managed_unless_kueues_own_config_map_lacks_it(known):
    asked, cluster = queued("PyTorchJob", 400)
    assert "queue-too-small" in errors(reviewed(asked, *cluster, *known))


@pytest.mark.parametrize(
    "known",
    [[configured()], [configured(namespace="ops"), policy("where", kueue={"namespace": "ops"})]],
)
def test_a_kind_that_kueue_leaves_out_is_not_held_to_its_queue_and_is_told_so(known):
    asked, cluster = queued("PyTorchJob", 400)
    result = reviewed(asked, *cluster, *known)
    assert errors(result) == []
    assert "lack PyTorchJob" in finding(result, "gang-not-formed").message


@pytest.mark.parametrize(
    ("is_suspended", "effect"), [(True, "never-starts"), (False, "runs-otherwise")]
)
def test_nothing_resumes_such_a_job(is_suspended, effect):
    asked, cluster = queued("PyTorchJob")
    asked = put(asked, ("spec", "runPolicy", "suspend"), is_suspended)
    assert finding(reviewed(asked, *cluster, configured()), "gang-not-formed").effect == effect


def test_its_label_meets_no_limit():
    asked, cluster = queued("PyTorchJob")
    limited = policy("limited", limits={"queues": [asked["metadata"]["labels"][LABEL]]})
    assert errors(reviewed(asked, *cluster, limited)) == []
    assert errors(reviewed(asked, *cluster, limited, configured())) == ["limit-queue"]
    timed = policy("timed", limits={"maxRunTime": "1h"})
    assert RUN_TIME in str(reviewed(asked, *cluster, timed).object)
    assert RUN_TIME not in str(reviewed(asked, *cluster, timed, configured()).object)


def test_a_ray_job_is_managed_through_its_cluster():
    asked, cluster = queued("RayJob")
    assert "gang-not-formed" not in warnings(reviewed(asked, *cluster, configured()))


@pytest.mark.parametrize(("labels", "is_managed"), [({"queued": "yes"}, True), ({}, False)])
def test_a_namespace_can_be_left_out(labels, is_managed):
    asked, cluster = queued("JobSet", 400)
    selecting = configured(managedJobsNamespaceSelector={"matchLabels": {"queued": "yes"}})
    team = make("v1", "Namespace", "team-a", {"labels": labels})
    result = reviewed(asked, *cluster, selecting, team)
    assert ("queue-too-small" in errors(result)) == is_managed


def test_check_knows_that_a_job_will_get_the_default_queue(tmp_path):
    def checked(pods, *more):
        state = write(tmp_path / "state.yaml", *with_topology(gpu=16), *more)
        asked = write(tmp_path / "job.yaml", job(pods, template(restartPolicy="Never")))
        done = gangkeeper("check", asked, "--cluster", state, "-o", "json")
        (result,) = json.loads(done.stdout)["results"]
        return [each["rule"] for each in result["findings"] if each["severity"] == "error"], result[
            "patch"
        ]

    assert checked(4, configured(), local_queue("default")) == (["queue-too-small"], [])
    assert checked(2, configured(), local_queue("default")) == ([], [])
    assert checked(4, local_queue("default")) == ([], [])
    stored = job(4, template(restartPolicy="Never"))
    assert checked(4, configured(), local_queue("default"), stored) == ([], [])


def test_why_says_that_kueue_passes_a_suspended_job_over(tmp_path):
    asked, cluster = queued("PyTorchJob")
    state = [*cluster, configured(), put(asked, ("spec", "runPolicy", "suspend"), True)]
    assert "lack PyTorchJob" in ask(tmp_path, state, "why", "pytorchjob/train", output="text")


def test_where_kueue_is_not_installed_its_label_meets_no_limit():
    asked = put(job(4, template("volcano")), ("metadata", "labels"), {LABEL: "research"})
    cluster = queue(), policy(limits={"queues": ["research"]})
    known = (
        none_of("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
        none_of("v1", "ConfigMap"),
    )
    result = reviewed(asked, *cluster, *known)
    assert errors(result) == ["limit-queue"]
    assert "not installed" in finding(result, "gang-not-formed").message
    cluster_queue = make("kueue.x-k8s.io/v1beta2", "ClusterQueue", "all", spec={})
    for partial in (known[:1], (*known, configured()), (*known, cluster_queue)):
        assert "gang-not-formed" not in warnings(reviewed(asked, *cluster, *partial))
