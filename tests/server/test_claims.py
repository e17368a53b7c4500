"""A claim template that is made again is held against the jobs that name it."""

import pytest

from tests.capacity.builders import DRIVER, claim_template, claiming, claims, device_class, exactly
from tests.policy.builders import jobset, template
from tests.support import GPU, TODAY, errors, policy, reviewed, runtime, stage, train_job, warnings
from webhook import Request, environment_of
from webhook.cluster.dra import CLAIM_TEMPLATE
from webhook.kube.kinds import Ref
from webhook.kube.patch import put
from webhook.server.claims import validate_claim

POD = ("spec", "pytorchReplicaSpecs", "Worker", "template", "spec")
EIGHT = {"maxDevices": {DRIVER: 8}}
WITH_CLAIM = runtime(stage(pod={"resourceClaims": claims("gpus")}))


def made(devices, *cluster, **spec):
    limited = policy(**{"limits": EIGHT, **spec})
    objects = [device_class(extendedResourceName=GPU), limited, *cluster]
    request = Request(claim_template(exactly(devices)), namespace="team-a")
    return validate_claim(request, environment_of(objects, namespace="team-a"), TODAY)


@pytest.mark.parametrize("limits", [EIGHT, {"maxResources": {GPU: 8}}])
@pytest.mark.parametrize("cluster", [[claiming(2)], [train_job(2, {}), WITH_CLAIM]])
def test_it_may_not_take_a_job_over_a_limit(cluster, limits):
    assert errors(made(4, *cluster, limits=limits)) == []
    assert errors(made(5, *cluster, limits=limits)) == ["limit-devices"]


def test_the_denial_names_the_job_and_the_policy():
    (denial,) = made(5, claiming(2)).findings
    assert "PyTorchJob team-a/train names this, and with it the gang needs 10" in denial.sentence
    assert (denial.field, denial.policy) == ("spec", "policy")


def test_a_job_that_it_cannot_make_worse_is_no_reason_to_deny_it():
    ended = {**claiming(2), "status": {"conditions": [{"type": "Succeeded", "status": "True"}]}}
    elsewhere = put(claiming(2), ("metadata", "namespace"), "team-b")
    for job in (ended, elsewhere, claiming(2, "others")):
        assert made(8, job).findings == ()
    more = claim_template(exactly(8), name="more")
    over_already = put(claiming(2), (*POD, "resourceClaims"), claims("more"))
    over_already = put(over_already, (*POD, "serviceAccountName"), "gpus")
    assert made(8, over_already, more).findings == ()


def test_the_policys_mode_and_an_owners_exception_hold():
    assert warnings(made(5, claiming(2), mode="warn")) == ["limit-devices"]
    owner = train_job(2, {})
    child = jobset(template(0, resourceClaims=claims("gpus")), owner, parallelism=2)
    excepted = {"match": {"kinds": ["TrainJob", "JobSet"]}}
    excepted["exceptions"] = [{"names": ["train"], "reason": "a deadline"}]
    child = put(child, ("metadata", "name"), "child")
    owner = reviewed(owner, WITH_CLAIM).object
    assert errors(made(5, owner, child, WITH_CLAIM, **excepted)) == []


def test_jobs_are_listed_only_under_a_limit_on_devices():
    assert made(5).unresolved
    assert not made(5, limits={"maxPods": 4}).unresolved
    assert not made(5, match={"namespaces": ["team-b"]}).unresolved


def test_too_many_jobs_to_measure_are_no_way_round():
    jobs = [put(claiming(1), ("metadata", "name"), f"j{i}") for i in range(600)]
    assert "too many jobs" in made(1, *jobs).findings[0].message


def test_under_a_limit_a_new_job_has_its_template_read_again():
    cluster, template = (
        (device_class(), claim_template(exactly(1))),
        Ref(CLAIM_TEMPLATE, "team-a", "gpus"),
    )
    assert template in reviewed(claiming(2), *cluster, policy(limits=EIGHT)).unresolved
    assert template not in reviewed(claiming(2), *cluster).unresolved


def test_too_many_jobs_only_warn_where_the_policy_does():
    jobs = [put(claiming(1), ("metadata", "name"), f"j{i}") for i in range(600)]
    assert warnings(made(1, *jobs, mode="warn")) == ["limit-devices"]


def test_a_job_keeps_what_it_was_admitted_with_and_no_more():
    excepted = {"exceptions": [{"users": ["ada"], "reason": "a deadline"}]}
    cluster = device_class(), claim_template(exactly(8)), policy(limits=EIGHT, **excepted)
    adas, bobs = (reviewed(claiming(2), *cluster, user=user).object for user in ("ada", "bob"))
    assert errors(made(8, adas, **excepted)) == []
    assert (
        errors(made(9, adas, **excepted)) == errors(made(8, bobs, **excepted)) == ["limit-devices"]
    )
    assert errors(made(8, adas, mutate=False, **excepted)) == ["limit-devices"]
