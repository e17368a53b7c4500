"""What real schedulers did with random jobs, judged again by today's engine.

`make conformance` made the recordings. A changed patch was never run, so it needs a new one.
"""

import re
from functools import cache

import pytest

from conformance.outcomes import FALSE_DENIAL, NEEDLESS_WARNING, SILENT_PASS, WRONG_PATCH
from conformance.trials import RECORDINGS, replay, tally
from tests.support import ROOT

STACKS = ("kueue", "kai", "volcano", "volcano-topology", "grove", "coscheduling", "native")


@cache
def replayed(stack):
    return replay(RECORDINGS / f"{stack}.jsonl.gz")


def trials_of(stack):
    return [trial for trial, _ in replayed(stack)[1]]


@pytest.mark.parametrize("stack", STACKS)
def test_each_patch_is_the_one_that_was_run(stack):
    assert [trial.name for trial, patch in replayed(stack)[1] if trial.verdict.patch != patch] == []


@pytest.mark.parametrize("stack", STACKS)
def test_no_job_is_stopped_or_falsely_denied_and_few_pass_in_silence(stack):
    counts = tally(trials_of(stack))
    assert (counts[WRONG_PATCH], counts[FALSE_DENIAL]) == (0, 0)
    assert counts[SILENT_PASS] <= 0.02 * counts["scenarios"]


def test_the_docs_give_these_results():
    page = (ROOT / "docs/conformance.md").read_text().partition("## Busy clusters")[0]
    for stack in STACKS:
        (row,) = re.findall(rf"^\| `{stack}` \|[^|]*\|(.*)\|$", page, re.M)
        assert [int(cell) for cell in row.split("|")] == list(tally(trials_of(stack)).values())


@pytest.mark.parametrize("stack", STACKS)
def test_no_job_that_started_has_a_finding_whose_effect_stops_it(stack):
    assert tally(trials_of(stack))[NEEDLESS_WARNING] == 0
