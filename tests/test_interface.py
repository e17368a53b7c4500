"""The public interface, pinned. A line may be added to data/interface.txt, and never removed."""

import inspect
import json

import click

import webhook
from tests.support import EXAMPLES, ROOT, gangkeeper
from webhook.cli.main import main
from webhook.model import annotations
from webhook.policy.schema import policy_schema
from webhook.registry import BUILT_IN
from webhook.server.app import flask_app

PINNED = ROOT / "tests/data/interface.txt"
# Under these, the keys are the user's own.
OPEN_MAPS = ("object", "value", "requests", "total", "minResources", "limits")


def commands(command, prefix):
    yield f"command {prefix}"
    for parameter in command.params:
        for flag in parameter.opts if isinstance(parameter, click.Option) else ():
            yield f"flag {prefix} {flag}"
        if parameter.envvar:
            yield f"variable {prefix} {parameter.envvar}"
        for choice in getattr(parameter.type, "choices", ()):
            yield f"choice {prefix} {parameter.opts[-1]} {choice}"
    for name in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(None, name), f"{prefix} {name}")


def schema_keys(schema, prefix):
    for key, inner in schema.get("items", schema).get("properties", {}).items():
        yield f"{prefix}{key}"
        yield from schema_keys(inner, f"{prefix}{key}.")


def json_keys(value, prefix):
    for item in value if isinstance(value, list) else ():
        yield from json_keys(item, prefix)
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield f"{prefix}{key}"
        if key not in (*OPEN_MAPS, "children"):
            yield from json_keys(inner, f"{prefix}{key}.")


def outputs():
    state = ("--cluster", EXAMPLES / "cluster")
    busy = (*state, "--cluster", EXAMPLES / "busy")
    calls = {
        "check": (
            "check",
            EXAMPLES / "good",
            EXAMPLES / "bad",
            "--cluster",
            EXAMPLES / "cluster/runtime.yaml",
        ),
        "explain": ("explain", EXAMPLES / "good", *state),
        "explain-queue": ("explain", "--queue", "research", *state),
        "rules": ("rules",),
        "why": ("why", "trainjob/finetune", *busy),
        "capacity": ("capacity", "--pod", "nvidia.com/gpu=8", *busy),
        "impact": ("impact", EXAMPLES / "cluster/queues.yaml", EXAMPLES / "changes", *busy),
    }
    for name, call in calls.items():
        report = json.loads(gangkeeper(*call, "-o", "json").stdout)
        yield from json_keys(report, f"json {name} ")
    report = json.loads(
        gangkeeper("check", EXAMPLES / "good/train.yaml", *state, "-o", "json").stdout
    )
    written = report["results"][0]["object"]["metadata"]["annotations"]
    yield from json_keys(json.loads(written[annotations.TOPOLOGY]), "record topology.")
    # Stored jobs carry it, so the way in which it is computed is a format.
    yield f"record runtime of examples/cluster {written[annotations.RUNTIME]}"


def python_names():
    for name in webhook.__all__:
        yield f"python {name}"
        if name in ("review", "environment_of", "Request", "Settings"):
            parameters = inspect.signature(getattr(webhook, name)).parameters
            yield from (f"python {name}({index}: {each})" for index, each in enumerate(parameters))
    public = {
        "Result": ("allowed", "object", "patch", "findings", "skipped"),
        "Finding": ("rule", "severity", "effect", "field", "message", "hint", "policy"),
    }
    for name, attributes in public.items():
        yield from (f"python {name}.{a}" for a in attributes if hasattr(getattr(webhook, name), a))


def interface():
    routes = flask_app(str).url_map.iter_rules()
    return {
        *commands(main, "gangkeeper"),
        *(f"route {'POST' if 'POST' in each.methods else 'GET'} {each.rule}" for each in routes),
        *(f"rule {rule}" for rule in BUILT_IN.rules),
        *(f"annotation {key}" for key in annotations.ALL),
        *schema_keys(policy_schema(), "policy "),
        *outputs(),
        *python_names(),
    }


def test_nothing_is_gone_and_nothing_is_new_by_accident():
    pinned, now = set(PINNED.read_text().splitlines()), interface()
    assert sorted(pinned - now) == [], "programs written against a release depend on these"
    assert sorted(now - pinned) == [], f"add these to {PINNED.name} if they are to be kept for good"
