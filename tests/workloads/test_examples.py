"""Each kind has a good and a bad example, and docs/kinds.md says what the code does."""

import json
import re

import pytest
import yaml

from conformance.jobs import KINDS
from tests.pairs import SCHEDULER_NAMES, ways_of
from tests.reference import objects_in
from tests.support import EXAMPLES, ROOT, gangkeeper, reviewed
from webhook.registry import BUILT_IN

FOLDER = EXAMPLES / "kinds"
PAGE = ROOT / "docs/kinds.md"
DENIED_BY = {
    "appwrapper": "controller-refuses",
    "elasticjob": "quantity-invalid",
    "hyperpodpytorchjob": "queue-name-misplaced",
    "jaxjob": "minimum-above-pods",
    "job": "minimum-above-pods",
    "jobset": "exclusive-topology-deadlock",
    "leaderworkerset": "exclusive-topology-deadlock",
    "mpijob": "controller-refuses",
    "native-podgroup": "count-invalid",
    "native-workload": "pod-group-missing",
    "paddlejob": "queue-name-misplaced",
    "pytorchjob": "minimum-above-pods",
    "raycluster": "controller-refuses",
    "rayjob": "controller-refuses",
    "rayservice": "name-too-long",
    "tfjob": "gang-not-formed",
    "volcano-job": "stages-deadlock",
    "xgboostjob": "gang-not-formed",
}


def findings_of(path):
    done = gangkeeper("check", path, "--cluster", EXAMPLES / "cluster", "-o", "json")
    found = (each for result in json.loads(done.stdout)["results"] for each in result["findings"])
    return [(each["severity"], each["rule"]) for each in found]


@pytest.mark.parametrize("folder", ["good", "bad"])
def test_every_kind_has_an_example(folder):
    assert {path.stem for path in (FOLDER / folder).iterdir()} == set(DENIED_BY)
    shown = set(map(BUILT_IN.kind_of, objects_in(FOLDER / folder)))
    assert shown == {
        each.kind for each in BUILT_IN.handlers.values() if each.scope.of_controllers != "warned"
    }


@pytest.mark.parametrize("name", DENIED_BY)
def test_the_good_one_has_no_finding_and_the_bad_one_has_its_error(name):
    assert findings_of(FOLDER / f"good/{name}.yaml") == []
    assert findings_of(FOLDER / f"bad/{name}.yaml") == [("error", DENIED_BY[name])]


def test_the_table_of_kinds_by_scheduler_is_what_the_engine_does():
    table = re.search(r"^\| Kind \| Volcano .*?\n\n", PAGE.read_text(), re.M | re.S)[0]
    header, _, *rows = (line.strip("| ").split(" | ") for line in table.strip().splitlines())
    assert [name.lower() for name in header[1:]] == list(SCHEDULER_NAMES)
    stated = {kind.replace(" ", ""): cells for kinds, *cells in rows for kind in kinds.split(", ")}
    assert stated == {
        kind: [", ".join(ways_of(kind, scheduler)) or "no" for scheduler in SCHEDULER_NAMES]
        for kind in KINDS
    }


def test_the_pages_policies_are_valid():
    blocks = re.findall(r"^```yaml\n(.*?)^```", PAGE.read_text(), re.M | re.S)
    assert blocks
    for block in blocks:
        assert reviewed(yaml.safe_load(block)).findings == ()
