"""The kustomize files and the chart agree with each other, with the code and with an API server."""

import json
import re
import shutil
import subprocess
from functools import cache

import pytest
import yaml
from prometheus_client import generate_latest

from sandbox.programs import program
from sandbox.render import CHART, generated_files, helm_template
from sandbox.shipped import shipped
from tests.support import ROOT, TRAINER_USER, make
from webhook.definitions.schema import gang_kind_crd
from webhook.policy.schema import policy_crd
from webhook.registry import BUILT_IN
from webhook.reporter.metrics import REGISTRY, StallCollector
from webhook.version import __version__

EVERYTHING = ",".join(
    f"{part}.enabled=true" for part in ("autoscaling", "serviceMonitor", "alerts", "networkPolicy")
)


def by_name(text):
    objects = filter(None, yaml.safe_load_all(text))
    return {(obj["kind"], obj["metadata"]["name"]): obj for obj in objects}


@cache
def kustomized(directory):
    return subprocess.check_output([program("kubectl"), "kustomize", ROOT / directory], text=True)


def hooks():
    return {hook["name"]: hook for each in shipped("registrations") for hook in each["webhooks"]}


def test_the_generated_files_are_current():
    stale = [path.name for path, content in generated_files() if path.read_text() != content]
    assert not stale, "run `make manifests`"


@pytest.mark.parametrize(
    ("directory", "settings"),
    [
        ("manifests", ""),
        ("manifests/overlays/fail-open", "failurePolicy=Ignore"),
        ("manifests/overlays/fail-closed", ""),
        ("manifests/overlays/production", EVERYTHING),
        ("certs/cert-manager", "certManager.enabled=true"),
    ],
)
def test_kustomize_and_helm_give_the_same_objects(directory, settings):
    from_helm = by_name(helm_template(f"--set={settings}"))
    for expected in (policy_crd(), gang_kind_crd()):
        crd = from_helm["CustomResourceDefinition", expected["metadata"]["name"]]
        assert crd["metadata"].pop("annotations") == {"helm.sh/resource-policy": "keep"}
        assert crd == expected
    assert by_name(kustomized(directory)) == from_helm


def test_the_default_has_no_keys_bundles_or_custom_resources():
    objects = by_name(kustomized("manifests"))
    assert "data" not in objects["Secret", "gangkeeper-certs"]
    assert "caBundle" not in kustomized("manifests")
    groups = {obj["apiVersion"].rpartition("/")[0] for obj in objects.values()}
    assert all("." not in group or group.endswith(".k8s.io") for group in groups)


def test_another_namespace_is_followed_everywhere():
    text = helm_template("--namespace=platform", f"--set={EVERYTHING},certManager.enabled=true")
    assert "gangkeeper-system" not in text + helm_template("--namespace=platform")


def test_a_missing_value_gets_its_default_and_an_empty_or_removed_one_stays():
    """Helm drops a value that is null, which is how one from an older release's values looks."""
    defaults = yaml.safe_load((CHART / "defaults.yaml").read_text())
    assert helm_template(*(f"--set={key}=null" for key in defaults)) == helm_template()
    settings = "releaseReservations=false,podSecurityContext.runAsUser=null,nodeSelector=null"
    text = helm_template(f"--set={settings}", "--set-json=controllers.kuberay=[]")
    assert "--no-release-reservations" in text
    assert not re.search("runAsUser|nodeSelector|serviceaccount:.*:kuberay-operator", text)


def test_the_kinds_that_failed_open_in_0_2_can_still_be_told_to():
    objects = by_name(helm_template("--set=workloads.failurePolicy=Ignore")).values()
    registered = (hook for obj in objects for hook in obj.get("webhooks", ()))
    closed = [hook["name"] for hook in registered if hook["failurePolicy"] == "Fail"]
    assert closed == ["mutate.gangkeeper.dev", "validate.gangkeeper.dev", "caller.gangkeeper.dev"]


def test_every_template_that_reads_values_fills_them_first():
    for template in (CHART / "templates").glob("[!_]*"):
        text = template.read_text()
        assert ".Values" not in text or text.startswith('{{- include "gangkeeper.fillValues" .')


def test_an_image_is_named_once_for_all_overlays(tmp_path):
    for folder in ("manifests", "certs/cert-manager"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    base = tmp_path / "manifests/base/kustomization.yaml"
    base.write_text(base.read_text().replace("newName: gangkeeper", "newName: example.com/gk"))
    for folder in ("manifests", "manifests/overlays/fail-open", "certs/cert-manager"):
        assert f"image: example.com/gk:{__version__}" in kustomized(tmp_path / folder)


def test_the_charts_settings_reach_the_pod():
    settings = {
        "image": {"repository": "example.com/gk", "digest": "sha256:ab", "pullSecrets": ["pull"]},
        "priorityClassName": "high",
        "tolerations": [{"operator": "Exists"}],
        "extraArgs": ["--log-level=warning"],
        "extraEnv": [{"name": "GANGKEEPER_TRAINER_VERSION", "value": "2.2"}],
    }
    flags = (f"--set-json={key}={json.dumps(value)}" for key, value in settings.items())
    pod = by_name(helm_template(*flags))["Deployment", "gangkeeper"]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert (container["image"], container["env"]) == (
        "example.com/gk@sha256:ab",
        settings["extraEnv"],
    )
    assert container["args"][-1] == "--log-level=warning"
    assert pod["imagePullSecrets"] == [{"name": "pull"}]
    assert (pod["priorityClassName"], pod["tolerations"]) == ("high", settings["tolerations"])


@pytest.mark.parametrize(
    "setting",
    [
        "failurePolicy=ignore",
        "replicaCount=3",
        "workloads.excluded={job.batch}",
        "policies.caps.limits.maxPod=4",
    ],
)
def test_a_mistyped_setting_is_refused(setting):
    with pytest.raises(subprocess.CalledProcessError):
        helm_template(f"--set={setting}")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"resource": "*"}, "resource"),
        ({"role": []}, "role"),
        ({"group": "ray.io", "resource": "rayjobs"}, "rayjobs.ray.io, which is built in"),
    ],
)
def test_a_faulty_kind_is_refused_with_no_webhook_up(change, message, capfd):
    kind = {"group": "example.com", "versions": ["v1"], "kind": "Sweep", "resource": "sweeps"}
    kind["roles"] = [{"template": "spec.template"}]
    with pytest.raises(subprocess.CalledProcessError):
        helm_template(f"--set-json=kinds={json.dumps([kind | change])}")
    assert message in capfd.readouterr().err


def test_the_chart_has_the_codes_version_and_controllers():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == __version__
    controllers = yaml.safe_load((CHART / "values.yaml").read_text())["controllers"]
    assert {user for users in controllers.values() for user in users} == BUILT_IN.controller_users
    assert TRAINER_USER in controllers["trainer"]


def test_every_kind_is_validated_once_and_mutated_if_it_has_defaults():
    def resources(*names):
        rules = (rule for name in names for rule in hooks()[f"{name}.gangkeeper.dev"]["rules"])
        return sorted(
            f"{each}.{rule['apiGroups'][0]}" for rule in rules for each in rule["resources"]
        )

    handlers = BUILT_IN.handlers.values()
    validated = resources("validate", "validate-fail-open", "validate-workloads")
    scales = [f"{h.kind.plural}/scale.{h.kind.group}" for h in handlers if h.kind.scale_path]
    scales += ["podcliques.grove.io", "podcliques/scale.grove.io"]
    scales += ["resourceclaims.resource.k8s.io", "resourceclaimtemplates.resource.k8s.io"]
    # These go to one webhook from their generators, and to another from everyone else.
    generated = ["podgangs.scheduler.grove.io", "podgroups.scheduling.run.ai"]
    assert validated == sorted([*(h.kind.resource for h in handlers), *scales, *generated])
    mutated = resources("mutate", "mutate-workloads")
    assert mutated == sorted(h.kind.resource for h in handlers if h.complete)


def test_a_kind_can_be_left_out():
    def sent(*flags):
        objects = by_name(helm_template(*flags)).values()
        rules = (
            rule for obj in objects for hook in obj.get("webhooks", ()) for rule in hook["rules"]
        )
        return {f"{each}.{rule['apiGroups'][0]}" for rule in rules for each in rule["resources"]}

    left_out = {"jobs.batch", "podgroups.scheduling.k8s.io", "jaxjobs.kubeflow.org"}
    unsent = sent() - sent(f"--set=workloads.excluded={{{','.join(left_out)}}}")
    assert unsent == {*left_out, "jaxjobs/scale.kubeflow.org"}


@pytest.mark.parametrize("releases", [False, True])
def test_rights_are_to_read_apart_from_our_own_objects_reservations_and_events(releases):
    objects = by_name(helm_template(f"--set=releaseReservations={releases}")).values()
    rules = [rule for each in objects for rule in each.get("rules", ())]
    writing = [rule for rule in rules if not set(rule["verbs"]) <= {"get", "list", "watch"}]
    assert [(rule["resources"], rule.get("resourceNames"), rule["verbs"]) for rule in writing] == [
        (["gangkinds"], ["callers.gangkeeper.dev"], ["create", "patch"]),
        *([(["podgroups"], None, ["list", "watch", "update"])] if releases else []),
        (
            ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"],
            ["gangkeeper"],
            ["get", "update"],
        ),
        (["events"], None, ["create", "update"]),
        (["secrets"], ["gangkeeper-certs"], ["get", "update"]),
        (["configmaps"], ["gangkeeper-requests"], ["get", "patch"]),
    ]
    for rule in rules:
        assert "resourceNames" in rule or not {"secrets", "configmaps", "*"} & {*rule["resources"]}


@pytest.mark.parametrize("name", ["gangkeeper", "gangkeeper-reporter"])
@pytest.mark.parametrize("directory", ["manifests", "certs/cert-manager"])
def test_the_pod_meets_the_restricted_profile(installed, directory, name):
    spec = by_name(kustomized(directory))["Deployment", name]["spec"]["template"]["spec"]
    pod = make("v1", "Pod", "replica", {"namespace": "gangkeeper-system"}, spec=spec)
    path = installed.plane.collection(pod) + "?dryRun=All"
    assert installed.plane.call("POST", path, pod).ok
    del spec["containers"][0]["securityContext"]
    assert "restricted" in installed.plane.call("POST", path, pod).body["message"]


def test_an_api_server_accepts_the_optional_objects(installed):
    objects = by_name(kustomized("manifests/overlays/production"))
    for kind in ("HorizontalPodAutoscaler", "NetworkPolicy"):
        obj = objects[kind, "gangkeeper"]
        path = installed.plane.collection(obj) + "?dryRun=All&fieldValidation=Strict"
        assert installed.plane.call("POST", path, obj).ok


def test_the_alerts_and_the_manual_name_the_metrics_that_are_served(installed):
    with installed.replica() as replica:
        served = set(re.findall(r"# TYPE (gangkeeper_\w+)", replica.call("GET", "/metrics").body))

    def named_in(file):
        names = re.findall(r"gangkeeper_\w+", (ROOT / file).read_text())
        return {name.removesuffix("_bucket") for name in names}

    REGISTRY.register(collector := StallCollector())
    collector.count([])
    reported = set(re.findall(r"# TYPE (gangkeeper_\w+)", generate_latest(REGISTRY).decode()))
    REGISTRY.unregister(collector)
    assert named_in("manifests/components/monitoring/alerts.yaml") <= served | reported
    assert named_in("docs/reporter.md") == reported
    assert named_in("docs/operations.md") == served
