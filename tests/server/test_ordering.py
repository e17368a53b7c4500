"""Requests that are over a limit only together, sent at once to two shipped replicas."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sandbox.control_plane import USER
from sandbox.processes import wait_for
from sandbox.shipped import shipped
from tests.capacity.builders import DRIVER, claim_template, claims, device_class, exactly
from tests.load import try_create
from tests.support import GPU, pod_group, policy
from tests.workloads.test_job import GROUP, job, template
from webhook.kube.patch import put

ROUNDS = 12
NOTES = shipped("requests")[0]
LIMITED = policy(
    match={"kinds": ["Job"]}, limits={"priorityClasses": [], "maxDevices": {DRIVER: 8}}
)


@pytest.fixture(scope="module")
def plane(installed):
    plane = installed.plane
    stored = [plane.put(each) for each in (LIMITED, device_class())]
    with installed.replica() as first, installed.replica() as second:
        installed.route_to(first, second)
        yield plane
    for each in stored:
        plane.remove(each)


@pytest.fixture
def create(plane):
    created = []

    def create(obj, user=USER):
        answer = plane.call("POST", plane.collection(obj), obj, user)
        created.extend([obj] if answer.ok else [])
        return answer

    yield create
    wait_for(lambda: not notes_in(plane), "the notes to be withdrawn")
    for obj in created:
        plane.remove(obj)


def notes_in(plane):
    return plane.call("GET", plane.path(NOTES)).body.get("data", {})


def named(obj, name):
    return put(obj, ("metadata", "name"), name)


def joining(name, **spec):
    pods = template("volcano", {GROUP: name}, gpus=0, restartPolicy="Never", **spec)
    return named(job(2, pods), name)


def at_once(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return [each.result() for each in [pool.submit(*call) for call in calls]]


def test_of_a_job_and_its_group_only_one_is_admitted(create):
    for name in (f"pair-{index}" for index in range(ROUNDS)):
        urgent = pod_group(1, {GPU: 1}, name=name, priorityClassName="urgent")
        answers = at_once((create, joining(name)), (create, urgent))
        (denied,) = (each for each in answers if not each.ok)
        assert "[limit-priority-class]" in denied.body["message"]


def test_both_are_admitted_where_they_are_within_the_limit_together(create):
    names = [f"sound-{index}" for index in range(4)]
    objects = [each for name in names for each in (joining(name), pod_group(2, name=name))]
    assert all(each.ok for each in at_once(*((create, each) for each in objects)))


def test_of_two_claims_that_come_back_larger_only_one_is_admitted(plane, create):
    for index in range(ROUNDS // 2):
        names = (f"left-{index}", f"right-{index}")
        small = [plane.put(claim_template(exactly(1), name=name)) for name in names]
        assert create(joining(f"claiming-{index}", resourceClaims=claims(*names))).ok
        for each in small:
            plane.remove(each)
        larger = (claim_template(exactly(3), name=name) for name in names)
        answers = at_once(*((create, each) for each in larger))
        (denied,) = (each for each in answers if not each.ok)
        assert "[limit-devices]" in denied.body["message"]


def test_a_note_holds_back_only_what_belongs_with_it_and_only_until_it_expires(plane, create):
    def note(**data):
        plane.call("PATCH", plane.path(NOTES), {"data": data})

    written = {"namespace": "team-a", "writes": "podgroups.scheduling.volcano.sh/held", "reads": []}
    note(left=json.dumps(written | {"until": time.time() + 60}), odd="{")
    assert create(joining("free")).ok
    assert try_create(plane, joining("held")).ok
    assert create(joining("held")).body["code"] == 429
    note(left=json.dumps(written | {"until": time.time() - 1}))
    assert create(joining("held")).ok


def test_one_tenants_unstored_requests_hold_up_no_other(plane, create):
    written = {"namespace": "team-a", "writes": "jobs.batch/a", "reads": [], "user": USER}
    notes = {f"n{i}": json.dumps(written | {"until": time.time() + 60}) for i in range(128)}
    plane.call("PATCH", plane.path(NOTES), {"data": notes})
    assert "have not been stored" in create(joining("mine")).body["message"]
    assert create(joining("theirs"), "system:serviceaccount:team-a:other").ok
    plane.call("PATCH", plane.path(NOTES), {"data": dict.fromkeys(notes)})


def test_neither_a_dry_run_nor_a_job_that_names_nothing_is_noted(plane, create):
    before = plane.call("GET", plane.path(NOTES)).body
    assert try_create(plane, joining("dry")).ok
    assert create(job(2, template("volcano", restartPolicy="Never"))).ok
    assert plane.call("GET", plane.path(NOTES)).body == before


def test_what_cannot_be_put_in_order_is_not_admitted(plane, create):
    plane.remove(NOTES)
    try:
        assert not create(joining("unordered")).ok
    finally:
        plane.put(NOTES)
    assert create(joining("unordered")).ok
