"""`gangkeeper serve` on its own, spoken to over TLS."""

import json
import resource
import shutil
import signal
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from http.client import HTTPSConnection
from pathlib import Path

import pytest
from structlog.testing import capture_logs

from sandbox.https import request
from sandbox.processes import Process, wait_for
from sandbox.webhook_process import Webhook, review_of
from tests.support import (
    gangkeeper,
    make,
    pod_group,
    policy,
    queue,
    runtime,
    train_job,
    write,
)
from webhook.cli.commands.serve import serve
from webhook.registry import BUILT_IN
from webhook.server import reviews
from webhook.server.admission import DEEPEST_NESTING, MOST_CONTAINERS
from webhook.server.bodies import LARGEST_BODY
from webhook.server.certificates import fill_directory, new_ca
from webhook.server.process import listen
from webhook.server.turns import Turns

COMMAND = [sys.executable, "-m", "webhook", "serve"]


@pytest.fixture(scope="module")
def webhook(tmp_path_factory):
    directory = tmp_path_factory.mktemp("serve")
    audited = policy(mode="audit", limits={"maxPods": 100})
    state = write(directory / "state.yaml", queue(), runtime(), audited)
    with Webhook(directory, "--cluster", state) as webhook:
        # Under the cap of the shipped Deployment, a body that is held whole ends the worker.
        resource.prlimit(webhook.worker, resource.RLIMIT_DATA, (512 * 2**20,) * 2)
        yield webhook


def connect(webhook, context=None):
    context = context or ssl.create_default_context(cafile=webhook.cert_dir / "ca.crt")
    return closing(HTTPSConnection("127.0.0.1", webhook.port, timeout=30, context=context))


def nested(depth):
    body = json.dumps(review_of(pod_group(extra="here"))).encode()
    return body.replace(b'"here"', b"[" * (depth - 4) + b"1" + b"]" * (depth - 4))


BAD_BODIES = {
    "empty": (b"", 400, "not JSON"),
    "cut short": (b'{"apiVersion": "adm', 400, "not JSON"),
    "not UTF-8": (b'"\xff"', 400, "not JSON"),
    "a list": (b"[]", 400, "must be a mapping"),
    "another kind": (pod_group(), 400, "not an AdmissionReview"),
    "no request": ({**review_of({}), "request": None}, 400, "no request.uid"),
    "numeric uid": ({**review_of({}), "request": {"uid": 1}}, 400, "request.uid must be a string"),
    "one level too deep": (nested(DEEPEST_NESTING + 1), 400, "nested deeper than 254"),
    "very deep": (b"[" * 10**5, 400, "not JSON"),
    "millions of mappings": (
        b"[" + b"{}," * (LARGEST_BODY // 3 - 2) + b"1]",
        400,
        "lists and mappings",
    ),
    "as many as may be": (
        (b"[" + b'{"a":"bc"},' * (MOST_CONTAINERS - 1) + b'"de",' * 300_000 + b"1]"),
        400,
        "must be a mapping",
    ),
    "oversized": (b" " * (LARGEST_BODY + 1), 413, "larger than"),
}


@pytest.mark.parametrize("name", BAD_BODIES)
def test_a_bad_body_gets_a_4xx_with_a_reason_and_the_next_review_is_served(webhook, name):
    body, status, reason = BAD_BODIES[name]
    worker = webhook.worker
    answer = webhook.call("POST", "/validate", body)
    assert answer.status == status
    assert reason in answer.body["error"]
    assert webhook.review("/validate", pod_group())["allowed"]
    assert webhook.worker == worker


def test_bodies_at_the_limits_are_reviewed(webhook):
    for body in (nested(DEEPEST_NESTING), nested(5).ljust(LARGEST_BODY)):
        assert webhook.call("POST", "/mutate", body).body["response"]["allowed"]


def test_brackets_in_a_string_are_only_text(webhook):
    group = pod_group(annotations={"script": '\\"[{' * MOST_CONTAINERS})
    assert webhook.review("/validate", group)["allowed"]


def test_a_chunked_body_larger_than_memory_is_refused(webhook):
    with connect(webhook) as connection:
        connection.request("POST", "/mutate", (b" " * 2**20 for _ in range(600)))
        assert connection.getresponse().status == 413


def test_an_announced_size_is_refused_before_the_body_is_sent(webhook):
    with connect(webhook) as connection:
        connection.request("POST", "/mutate", headers={"Content-Length": str(2**40)})
        assert connection.getresponse().status == 413


def test_unfinished_large_bodies_share_a_budget_that_spares_ordinary_reviews(webhook):
    with ExitStack() as stack:
        for _ in range(12):
            connection = stack.enter_context(connect(webhook))
            connection.request("POST", "/mutate", headers={"Content-Length": str(LARGEST_BODY)})
            connection.send(b" " * (LARGEST_BODY - 1))
        wait_for(lambda: webhook.metric("gangkeeper_refused_requests_total", code="429"), "a 429")
        assert webhook.review("/validate", pod_group())["allowed"]
    wait_for(lambda: webhook.call("POST", "/mutate", nested(5).ljust(LARGEST_BODY)).ok, "room")


@pytest.mark.parametrize("quantity", ["1e999999999", "9" * 10**5])
def test_an_enormous_quantity_is_an_ordinary_denial(webhook, quantity):
    response = webhook.review("/validate", pod_group(minResources={"cpu": quantity}))
    assert response["status"]["code"] == 422
    assert len(response["status"]["message"]) < 500


def test_other_routes_and_methods_are_refused(webhook):
    assert webhook.call("GET", "/mutate").status == 405
    assert webhook.call("POST", "/healthz", {}).status == 405
    assert webhook.call("POST", "/review", {}).status == 404


def test_other_kinds_pass_untouched(webhook):
    assert webhook.review("/mutate", make("v1", "Pod", "web")) == {"uid": "1", "allowed": True}


def test_a_decision_is_one_log_line_without_the_jobs_body(webhook):
    job = train_job(name="logged\n\x1b[2J\u2028", nodes=0)
    job["spec"]["trainer"]["command"] = ["python", "-c", "our_secret_model()"]
    webhook.review("/validate", job)
    webhook.call("POST", "/validate", json.dumps(review_of(job)).encode()[:-9])

    (line,) = (each for each in webhook.logged("review") if each["name"].startswith("logged"))
    assert line["name"].isprintable()
    assert (line["uid"], line["route"], line["allowed"]) == ("1", "/validate", False)
    assert line["rules"]
    assert "our_secret_model" not in webhook.log.read_text()


def test_metrics_count_reviews_and_findings_and_hold_no_text_of_users(webhook):
    series = [
        (
            "gangkeeper_reviews_total",
            {"kind": "PodGroup.scheduling.volcano.sh", "outcome": "denied"},
        ),
        ("gangkeeper_findings_total", {"rule": "queue-missing", "severity": "error"}),
        ("gangkeeper_review_duration_seconds_count", {"route": "/validate"}),
    ]
    before = [webhook.metric(name, **labels) for name, labels in series]
    webhook.review("/validate", pod_group(name="peculiar", queue="peculiar"))
    assert [webhook.metric(name, **labels) - 1 for name, labels in series] == before
    assert "peculiar" not in webhook.call("GET", "/metrics").body


def test_audit_annotations_name_what_was_denied_and_what_would_have_been(webhook):
    annotations = webhook.review("/validate", pod_group(101, queue="none"))["auditAnnotations"]
    assert annotations["denied"] == "queue-missing"
    assert "[limit-pods]" in annotations["audited"]


def test_an_internal_error_is_a_500_and_a_log_line_with_the_uid():
    class Broken:
        def registry(self):
            return BUILT_IN

        def run(self, review):
            raise ZeroDivisionError

    with capture_logs() as lines:
        body = json.dumps(review_of(pod_group())).encode()
        reply = reviews.reply_to("/mutate", body, Broken(), Turns())
    assert reply.status == 500
    assert [(line["event"], line["uid"]) for line in lines] == [("review failed", "1")]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_tls_before_1_2_is_refused(webhook):
    context = ssl.create_default_context(cafile=webhook.cert_dir / "ca.crt")
    context.set_ciphers("ALL:@SECLEVEL=0")
    context.minimum_version = ssl.TLSVersion.TLSv1
    context.maximum_version = ssl.TLSVersion.TLSv1_1
    with connect(webhook, context) as connection, pytest.raises((ssl.SSLError, ConnectionError)):
        connection.connect()
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    with connect(webhook, context) as connection:
        connection.connect()


def test_a_new_pair_is_served_without_a_restart_and_half_of_one_is_not(tmp_path):
    new = tmp_path / "new"
    assert gangkeeper("certs", "generate", new, "--lifetime", "1d").exit_code == 0
    expiry = "gangkeeper_certificate_expiry_timestamp_seconds"
    with Webhook(tmp_path) as webhook:
        first_expiry = webhook.metric(expiry)
        for half_written in (
            b"",
            (new / "tls.crt").read_bytes()[:99],
            (new / "tls.crt").read_bytes(),
        ):
            (webhook.cert_dir / "tls.crt").write_bytes(half_written)
            assert webhook.metric(expiry) == first_expiry
        shutil.copy(new / "tls.key", webhook.cert_dir)
        assert request(webhook.port, new / "ca.crt", "GET", "/readyz").ok
        shutil.copy(new / "ca.crt", webhook.cert_dir)
        assert webhook.metric(expiry) < first_expiry
        assert len(webhook.logged("keeping the last good certificate")) == 3


def test_with_a_client_ca_reviews_need_a_certificate_and_probes_do_not(tmp_path):
    def status_with_certificate(name):
        key, certificate = tmp_path / f"{name}.key", tmp_path / f"{name}.crt"
        context = ssl.create_default_context(cafile=webhook.cert_dir / "ca.crt")
        context.load_cert_chain(certificate, key)
        with connect(webhook, context) as connection:
            connection.request("POST", "/mutate", json.dumps(review_of(pod_group())))
            return connection.getresponse().status

    for name in ("trusted", "stranger"):  # Each signs its own certificate.
        pair = new_ca(datetime.now(UTC), timedelta(days=1))
        (tmp_path / f"{name}.key").write_bytes(pair.key_pem)
        (tmp_path / f"{name}.crt").write_bytes(pair.certificate_pem)
    with Webhook(tmp_path, "--client-ca", tmp_path / "trusted.crt") as webhook:
        assert webhook.call("POST", "/mutate", review_of(pod_group())).status == 403
        assert status_with_certificate("trusted") == 200
        with pytest.raises((ssl.SSLError, ConnectionError)):
            status_with_certificate("stranger")


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
def test_it_runs_with_no_arguments_and_cleans_up(tmp_path, ending):
    process = Process(COMMAND, tmp_path / "log", {"GANGKEEPER_BIND": "127.0.0.1:0"})
    try:
        started = json.loads(wait_for(process.log.read_text, "the first line").splitlines()[0])
        port, ca = int(started["url"].rpartition(":")[2]), Path(started["ca"])
        assert request(port, ca, "POST", "/validate", review_of(train_job())).ok
        assert ca.with_name("tls.key").stat().st_mode & 0o777 == 0o600
        process.popen.send_signal(ending)
        assert process.popen.wait(30) == 0
        assert "SIGKILL" not in process.log.read_text()
        assert not ca.parent.exists()
    finally:
        process.kill()


def test_a_port_in_use_is_a_clear_error():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = gangkeeper("serve", "--bind", f"127.0.0.1:{taken.getsockname()[1]}")
    assert result.exit_code == 2
    assert "Address already in use" in result.stderr


def test_live_with_no_cluster_is_a_clear_error():
    ended = subprocess.run(
        [*COMMAND, "--live", "--bind=127.0.0.1:0"], capture_output=True, text=True, timeout=60
    )
    assert ended.returncode == 2
    assert "no usable kubeconfig" in ended.stderr
    assert "Traceback" not in ended.stderr


def test_half_a_pair_at_start_is_an_error_and_is_left_alone(tmp_path):
    fill_directory(tmp_path)
    (tmp_path / "tls.key").unlink()
    result = gangkeeper("serve", "--bind=127.0.0.1:0", "--cert-dir", tmp_path)
    assert (result.exit_code, (tmp_path / "tls.key").exists()) == (2, False)
    assert "no usable tls.crt and tls.key" in result.stderr


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--bind=8443"], "HOST:PORT"),
        (["--cert-secret=certs"], "NAMESPACE/NAME"),
        (["--cert-secret=a/b", "--cert-lifetime=10m"], "6 times --ca-overlap"),
        (["--registration=../pods"], "not the name"),
        (["--shutdown-delay=10"], "such as 30s"),
        (["--watch-timeout=0s"], "at least 1s"),
    ],
)
def test_a_wrong_setting_is_named(flags, said):
    result = gangkeeper("serve", *flags)
    assert result.exit_code == 2
    assert said in result.stderr


def test_every_setting_is_a_variable_too():
    for setting in serve.params:
        assert setting.envvar == f"GANGKEEPER_{setting.name.upper()}"


def test_no_host_means_every_address():
    with listen("", 0) as listener:
        assert listener.getsockname()[0] in ("::", "0.0.0.0")
        socket.create_connection(("127.0.0.1", listener.getsockname()[1])).close()


def test_an_unreadable_job_of_a_kind_that_fails_open_is_denied(webhook):
    kind = {"group": "jobset.x-k8s.io", "version": "v1alpha2", "kind": "JobSet"}
    request = {"uid": "u-1", "kind": kind, "object": {"metadata": {"managedFields": "here"}}}
    review = {"kind": "AdmissionReview", "apiVersion": "admission.k8s.io/v1", "request": request}
    body = json.dumps(review, separators=(",", ":")).replace('"here"', "[" * 1100 + "]" * 1100)
    response = webhook.call("POST", "/validate", body.encode()).body["response"]
    assert (response["uid"], response["allowed"]) == ("u-1", False)
