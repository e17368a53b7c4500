"""`make demo`: send the examples to the real webhook over HTTPS, and show its answers."""

import json
import tempfile
from base64 import b64decode
from pathlib import Path

import jsonpatch
from click import echo, style

from sandbox.webhook_process import Webhook
from webhook.cli.manifests import Manifest, read_paths
from webhook.kube.fields import dotted
from webhook.kube.patch import changes

EXAMPLES = Path(__file__).parent.parent / "examples"


def show(manifest: Manifest, webhook: Webhook) -> None:
    """Both routes in order, as the API server calls them."""
    mutation = webhook.review("/mutate", manifest.obj)
    patch = json.loads(b64decode(mutation["patch"])) if "patch" in mutation else []
    completed = jsonpatch.apply_patch(manifest.obj, patch)
    verdict = webhook.review("/validate", completed)

    outcome = style("completed", fg="green") if verdict["allowed"] else style("refused", fg="red")
    file = Path(manifest.file).relative_to(EXAMPLES.parent)
    echo(f"\n{style(str(file), bold=True)}: {manifest.obj['kind']} {outcome}")
    for cause in [] if verdict["allowed"] else verdict["status"]["details"]["causes"]:
        echo(f"  {style('x', fg='red')} {cause['field']}: {cause['message']}")
    for _, path, value in changes(manifest.obj, completed) if verdict["allowed"] else ():
        added = (
            {(*path, key): item for key, item in value.items()}
            if path[-1] == "annotations"
            else {path: value}
        )
        for at, item in added.items():
            text = item if isinstance(item, str) else json.dumps(item)
            echo(f"  {style('+', fg='green')} {dotted(at)}: {text}")
    for warning in mutation.get("warnings", []) + verdict.get("warnings", []):
        echo(f"  {style('!', fg='yellow')} {warning}")


def main() -> None:
    state = (
        "--cluster",
        EXAMPLES / "cluster",
        "--policy",
        EXAMPLES / "policies/fixed-capacity.yaml",
    )
    with tempfile.TemporaryDirectory() as directory, Webhook(Path(directory), *state) as webhook:
        echo(f"The webhook is at https://127.0.0.1:{webhook.port}. Its state is examples/cluster:")
        echo("two racks, each of two nodes with 8 GPUs, and no autoscaler.")
        for manifest in read_paths([str(EXAMPLES / "good"), str(EXAMPLES / "bad")]).manifests:
            show(manifest, webhook)


if __name__ == "__main__":
    main()
