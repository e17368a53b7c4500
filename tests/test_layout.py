"""What import-linter cannot see: which checks run, what each folder knows, and what is kept."""

import ast
import gc
import pkgutil
import re
import weakref
from collections import defaultdict
from importlib import import_module

import pytest

import webhook
from tests import acceptance
from tests.pairs import REQUIRED, Pair
from tests.support import ROOT, TODAY, none_of
from webhook import Request, environment_of, review
from webhook.contracts import Check
from webhook.engine.admission import mutate, validate
from webhook.model.finding import Rule
from webhook.registry import BUILT_IN
from webhook.schedulers.kueue import workloads as kueue

SOURCE = ROOT / "webhook"


def values_of_type(wanted):
    found = pkgutil.walk_packages(webhook.__path__, "webhook.")
    modules = [import_module(each.name) for each in found if not each.name.endswith("__main__")]
    return {value for each in modules for value in vars(each).values() if type(value) is wanted}


def test_every_check_is_listed_and_every_rule_is_in_the_catalogue():
    listed = {check for checks in BUILT_IN.checks.values() for check in checks}
    assert [each.find.__qualname__ for each in values_of_type(Check) - listed] == []
    assert values_of_type(Rule) == set(BUILT_IN.rules.values())


def test_no_kind_knows_a_schedulers_keys_or_fetches_one_from_the_registry():
    theirs = re.compile(r"kueue\.x-k8s|kai\.scheduler|kai-scheduler|yunikorn\.apache|\.registry\b")
    files = SOURCE.glob("workloads/**/*.py")
    assert [file.name for file in files if theirs.search(file.read_text())] == []


def test_no_two_public_classes_have_the_same_name():
    homes = defaultdict(list)
    for file in SOURCE.rglob("*.py"):
        for node in ast.parse(file.read_text()).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(file.name)
    assert {name: files for name, files in homes.items() if len(files) > 1} == {}


@pytest.mark.parametrize("file", acceptance.covering(acceptance.FILES), ids=acceptance.case_id)
def test_indexes_are_freed_with_their_collections_and_need_no_garbage_collector(file):
    case = acceptance.load(file)
    environment = environment_of(
        [none_of("apps/v1", "DaemonSet"), *case.cluster], namespace="team-a"
    )
    review(Request(case.subject, case.old, "team-a"), environment, TODAY)
    gc.collect(1)  # The closures of a review refer to one another, but are young.
    indexes = [
        weakref.ref(index)
        for collection in environment.cluster.collections.values()
        for index in collection.indexes.values()
    ]
    del environment
    assert [each for each in indexes if each()] == []


@pytest.mark.parametrize(
    ("route", "asked", "reads"),
    [
        (mutate, {}, 1),
        (validate, {REQUIRED: "block"}, 1),
        # Its warnings go into the patch, and they are about the job with its level.
        (mutate, {REQUIRED: "block"}, 2),
    ],
)
def test_each_version_of_a_gang_is_read_once(monkeypatch, route, asked, reads):
    job, cluster = Pair("TrainJob", "kueue").build(annotations=asked)
    calls, read = [], kueue.read_requests
    monkeypatch.setattr(kueue, "read_requests", lambda each: calls.append(each) or read(each))
    assert route(Request(job, namespace="team-a"), environment_of(cluster), TODAY).allowed
    assert len(calls) == reads
