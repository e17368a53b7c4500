"""The APIs of other releases than the sandbox's, through the shipped registrations.

kube-apiserver emulates the two releases before its own. Kinds that came later, and the kinds of
projects' old releases, are served from small CRDs.
"""

from itertools import count

import pytest

from sandbox.control_plane import ControlPlane
from sandbox.crds import small_crd, small_crds
from sandbox.processes import wait_for
from sandbox.programs import kubernetes_minor
from sandbox.webhook_process import Webhook, register
from tests import acceptance
from tests.acceptance import FILES, assert_result_is_right, case_id
from tests.capacity.builders import (
    DRIVER,
    FIXED,
    MISFIT,
    claim_template,
    claiming,
    device_class,
    exactly,
    machine,
    resource_slice,
)
from tests.capacity.test_other_installs import LARGE
from tests.live_cluster import eventually, rules_in, running_cluster
from tests.schedulers.test_native import IN_RACK, JOB_CONTROLLER, group, workload_of
from tests.support import make, policy, write
from tests.workloads.test_job import job
from webhook.cluster.crds import CRD
from webhook.kube.patch import get, put
from webhook.live.selections import VERSIONED
from webhook.schedulers.native.integration import NATIVE
from webhook.schedulers.native.kinds import POD_GROUP
from webhook.schemas.vocabulary import PRESERVE

pytestmark = pytest.mark.slow

BETAS = {"v1beta1": 32, "v1beta2": 33}  # Each with the release that brought it.
NUMBERS = count()
SPEC = ("schema", "openAPIV3Schema", "properties", "spec")


def stand_in(kind):
    reserved = {"api-approved.kubernetes.io": "unapproved"}
    return put(small_crd(kind), ("metadata", "annotations"), reserved)


@pytest.fixture(scope="module", params=BETAS)
def beta(request):
    return request.param


@pytest.fixture(scope="module")
def cluster(beta, tmp_path_factory):
    """It serves devices only in that version."""
    if not 0 <= kubernetes_minor() - BETAS[beta] <= 3:
        pytest.skip(f"this kube-apiserver cannot emulate Kubernetes 1.{BETAS[beta]}")
    flags = [f"--emulated-version=1.{BETAS[beta]}", f"--runtime-config=resource.k8s.io/{beta}=true"]
    # A CRD can be served in that group only if no built-in kind is.
    flags += ["--runtime-config=scheduling.k8s.io/v1=false", "--disable-admission-plugins=Priority"]
    folder, gates = tmp_path_factory.mktemp(beta), ["DynamicResourceAllocation"]
    with ControlPlane(folder, gates=gates, flags=flags) as plane:
        plane.install([*small_crds(), *map(stand_in, NATIVE.kinds)])
        plane.put(make("v1", "Namespace", "team-a"))
        with Webhook(folder) as first:
            register(plane, first)

        def serve(*flags):
            return Webhook(folder, *flags, port=first.port, kubeconfig=plane.kubeconfig)

        with running_cluster(plane, serve, folder) as running:
            yield running


def expect(cluster, obj, *rules):
    def holds():
        answer = cluster.try_out(obj)
        found = {rule for _, rule in rules_in(answer)}
        assert (answer.ok, set(rules) - found) == (not rules, set()), answer.body

    eventually(holds)


def in_version(beta, obj):
    """In v1beta1, a device has its fields under `basic`, and a request has no `exactly`."""
    devices, requests = ("spec", "devices"), ("spec", "spec", "devices", "requests")
    if beta == "v1beta1" and get(obj, devices):
        wrapped = [{"name": each.pop("name"), "basic": each} for each in get(obj, devices)]
        obj = put(obj, devices, wrapped)
    if beta == "v1beta1" and get(obj, requests):
        obj = put(obj, requests, [each.pop("exactly") | each for each in get(obj, requests)])
    return {**obj, "apiVersion": f"resource.k8s.io/{beta}"}


def test_devices_count_for_fit_and_for_limits(cluster, beta):
    served = cluster.plane.call("GET", "/apis/resource.k8s.io").body["versions"]
    assert [each["version"] for each in served] == [beta]
    template = claim_template(exactly(2, LARGE))
    devices = [in_version(beta, each) for each in (device_class(), resource_slice("a"), template)]
    cluster.hold(FIXED, machine("a"), *devices)
    expect(cluster, claiming(2))
    expect(cluster, claiming(3), MISFIT)
    cluster.hold(FIXED, machine("a"), *devices, policy("cap", limits={"maxDevices": {DRIVER: 3}}))
    expect(cluster, claiming(2), "limit-devices")


def test_a_claim_that_comes_after_its_job_is_held_to_the_limit(cluster, beta):
    cluster.hold(policy("cap", limits={"maxDevices": {DRIVER: 4}}), claiming(2))
    expect(cluster, in_version(beta, claim_template(exactly(3))), "limit-devices")
    expect(cluster, in_version(beta, claim_template(exactly(2))))


@pytest.mark.parametrize("version", POD_GROUP.versions)
def test_each_version_of_a_native_group_is_held_to_the_limits(cluster, version):
    cluster.hold(policy(limits={"maxPods": 3}))
    for pods, rules in ((4, ["limit-pods"]), (3, [])):
        expect(cluster, {**group(pods), "apiVersion": f"{POD_GROUP.group}/{version}"}, *rules)


@pytest.mark.parametrize("user", [JOB_CONTROLLER, "system:kube-controller-manager"])
def test_what_the_job_controller_makes_is_sent_only_where_a_limit_may_depend_on_it(cluster, user):
    def is_sent(obj):
        assert cluster.try_out(obj, user).ok
        cluster.try_out(after := group(name=f"after-{next(NUMBERS)}"))
        names = wait_for(lambda: reviewed_up_to(after), "the log")
        return names[-2:-1] == [obj["metadata"]["name"]]

    def reviewed_up_to(last):
        lines = cluster.webhook.logged("review")
        names = [line["name"] for line in lines if line["route"] == "/validate"]
        return names if names[-1:] == [last["metadata"]["name"]] else None

    cluster.hold()
    owner = job(2)
    assert not is_sent(workload_of(owner, schedulingPolicy={"basic": {}}))
    assert not is_sent(workload_of(owner, schedulingConstraints=IN_RACK))
    assert not is_sent({**workload_of(owner), "apiVersion": "scheduling.k8s.io/v1alpha2"})
    assert not is_sent(group(name="train-5d8f7b9c64-train-pgt-0-6bd7fd6789"))
    assert is_sent(workload_of(owner))
    assert is_sent(group(name="train"))


def cases_with(kind):
    def has_it(case):
        kinds = (obj["kind"] for obj in (*case.cluster, case.subject))
        return case.needs_other_api and kind.name in kinds

    return [file for file in FILES if has_it(acceptance.load(file))]


@pytest.mark.parametrize("file", cases_with(POD_GROUP), ids=case_id)
def test_the_api_server_agrees_with_check_about_a_native_group(file, cluster):
    case = acceptance.load(file)
    assert_result_is_right(case, cluster.agreed_result(case))


def with_only_the_fields_of(abridged, crd):
    fields = get(abridged["spec"]["versions"][0], (*SPEC, "properties"))
    kept = {key: each | {PRESERVE: True} for key, each in fields.items()}
    spec = {"type": "object", "properties": kept}
    return put(crd, ("spec", "versions"), [put(v, SPEC, spec) for v in crd["spec"]["versions"]])


@pytest.mark.parametrize("file", cases_with(CRD), ids=case_id)
def test_an_old_release_is_told_by_its_crd(file, cluster, tmp_path):
    case = acceptance.load(file)
    abridged, *others = case.cluster
    api_group = abridged["metadata"]["name"].partition(".")[2]
    newest = [small_crd(kind) for kind in VERSIONED.values() if kind.group == api_group]
    state = write(tmp_path / "cluster.yaml", *case.cluster)
    findings = acceptance.check(case.subject, tmp_path, "--cluster", state)["findings"]
    said = {(each["field"], each["rule"]) for each in findings if each["severity"] != "info"}
    assert "release-unsupported" in {rule for _, rule in said}

    def agrees():
        answer = cluster.try_out(case.subject)
        assert (answer.ok, rules_in(answer)) == (True, said)

    cluster.hold(*others)
    cluster.plane.install(with_only_the_fields_of(abridged, crd) for crd in newest)
    try:
        eventually(agrees)
    finally:
        cluster.plane.install(newest)
