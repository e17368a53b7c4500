"""Jobs submitted with the real Kubeflow SDK."""

import json
import os
import subprocess
import sys

import pytest

from sandbox.programs import CACHE
from tests.support import GPU, policy, queue, runtime, write

SDK = "kubeflow==0.5.0"
SUBMIT = """
import sys
from kubeflow.trainer import CustomTrainerContainer, KubernetesBackendConfig, TrainerClient

client = TrainerClient(KubernetesBackendConfig(namespace="team-a"))
for nodes in (2, 5):
    size = {"cpu": 4, "gpu": 8}
    trainer = CustomTrainerContainer(image="train:1", num_nodes=nodes, resources_per_node=size)
    try:
        print(client.train(runtime=client.get_runtime("gang"), trainer=trainer))
    except RuntimeError:
        import traceback
        traceback.print_exc()
"""


@pytest.fixture(scope="module")
def sdk():
    """A folder of its own, because the SDK needs an older Kubernetes client than we do."""
    folder = CACHE / f"{SDK.replace('==', '-')}-{sys.implementation.cache_tag}"
    if not folder.exists():
        partial = folder.with_name(f"{folder.name}-{os.getpid()}")
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile"]
        subprocess.run([*install, "--target", partial, SDK], check=True)
        partial.rename(folder)
    return folder


def test_a_job_is_admitted_with_its_record_and_a_denial_reaches_the_caller(
    sdk, plane, serve, store, tmp_path
):
    torch = runtime()
    torch["metadata"]["labels"] = {"trainer.kubeflow.org/framework": "torch"}
    state = write(tmp_path / "cluster.yaml", store(torch), queue(), policy(limits={"maxPods": 4}))
    environment = {**os.environ, "PYTHONPATH": str(sdk), "KUBECONFIG": str(plane.kubeconfig)}
    with serve("--cluster", state):
        command = [sys.executable, "-S", "-c", SUBMIT]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert len(done.stdout.split()) == 1, done.stderr

    path = f"/apis/trainer.kubeflow.org/v1alpha1/namespaces/team-a/trainjobs/{done.stdout.strip()}"
    record = plane.call("GET", path).body["metadata"]["annotations"]
    plane.call("DELETE", path)
    assert record["gangkeeper.dev/min-member"] == "2"
    assert json.loads(record["gangkeeper.dev/min-resources"]) == {"cpu": "8", GPU: "16"}
    assert "[limit-pods]" in done.stderr
