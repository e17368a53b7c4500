"""Run inside the image by `make image`, where only gangkeeper itself is installed."""

import json
import os
import ssl
import subprocess
from base64 import b64decode
from urllib.request import HTTPSHandler, ProxyHandler, build_opener

GROUP = {
    "apiVersion": "scheduling.volcano.sh/v1beta1",
    "kind": "PodGroup",
    "metadata": {"name": "check"},
    "spec": {"minMember": 2, "networkTopology": {"mode": "hard"}},
}
REVIEW = {
    "apiVersion": "admission.k8s.io/v1",
    "kind": "AdmissionReview",
    "request": {"uid": "1", "object": GROUP},
}

assert os.getuid() != 0, "the image runs as root"
with subprocess.Popen(
    ["gangkeeper", "serve", "--bind=127.0.0.1:0"], stderr=subprocess.PIPE
) as server:
    try:
        assert server.stderr
        started = json.loads(server.stderr.readline())
        tls = HTTPSHandler(context=ssl.create_default_context(cafile=started["ca"]))
        client = build_opener(ProxyHandler({}), tls)
        answer = client.open(f"{started['url']}/mutate", json.dumps(REVIEW).encode(), timeout=60)
        patch = b64decode(json.load(answer)["response"]["patch"]).decode()
    finally:
        server.terminate()
        server.communicate()  # It logs as it drains, so the pipe must stay open.
assert server.returncode == 0
print(f"gangkeeper {started['version']} ran as user {os.getuid()} and answered {patch}")
