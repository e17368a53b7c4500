"""What real schedulers did on busy clusters, set against today's engine and today's answers.

`make conformance` made the recordings. Only causes, figures and actions are compared, and never
their wording. What was a miss then may stay one, and what was right must stay right.

All verdicts are judged again. Asking all questions again takes minutes, so that is done for a
sample, unless GANGKEEPER_REPLAY_ALL is set.
"""

import os
import re
from functools import cache

import pytest

from conformance.busy import answers
from conformance.busy.judging import (
    is_exact,
    is_true_cause,
    outcome_of,
    tally_answers,
    tally_jobs,
    verdicts_on,
)
from conformance.busy.pool import STACKS
from conformance.busy.recordings import path_of, read_recording
from conformance.busy.tries import WORKED
from conformance.outcomes import AGREE
from tests.support import ROOT

on_each = pytest.mark.parametrize("stack", STACKS)


@cache
def recorded(stack):
    return read_recording(path_of(stack))


def runs_of(stack, one_in=1):
    return recorded(stack)[1][:: 1 if os.environ.get("GANGKEEPER_REPLAY_ALL") else one_in]


def job_named(seen, name):
    return next(job for job in seen.scenario.jobs if job.name == name)


@on_each
def test_each_patch_is_the_one_that_was_run_and_each_right_verdict_stays_right(stack):
    about, runs = recorded(stack)
    never_run, lost = [], []
    for seen in runs:
        for name, today in verdicts_on(seen.scenario, about["shared"]).items():
            then = seen.verdicts[name]
            if today.patch != then.patch:
                never_run.append((seen.scenario.name, name))
            elif outcome_of(name, then, seen) == AGREE != outcome_of(name, today, seen):
                lost.append((seen.scenario.name, name, outcome_of(name, today, seen)))
    assert (never_run, lost) == ([], [])


@on_each
def test_why_still_gives_a_true_cause(stack):
    lost = []
    for seen in runs_of(stack, one_in=6):
        today = answers.causes_given(seen.states[0], seen.scenario.jobs)
        for name, then in seen.causes.items():
            if is_true_cause(then["given"], then["true"]) > is_true_cause(
                today[name], then["true"]
            ):
                lost.append((seen.scenario.name, name, today[name], then["true"]))
    assert lost == []


@on_each
def test_why_still_offers_each_remedy_that_worked(stack):
    lost = []
    for seen in runs_of(stack, one_in=20):
        for tried in (each for each in seen.remedies if each["result"] == WORKED):
            today = answers.why(seen.states[tried["state"]], job_named(seen, tried["job"]))
            if tried["given"] not in answers.remedies_in(today):
                lost.append((seen.scenario.name, tried["job"], tried["given"]))
    assert lost == []


@on_each
def test_capacity_still_gives_each_figure_that_was_exact(stack):
    lost = []
    for seen in runs_of(stack, one_in=30):
        for tried in (each for each in seen.figures if is_exact(each)):
            levels = answers.capacity(seen.states[tried["state"]], seen.scenario.probe)
            (today,) = (each[tried["key"]] for each in levels if each["name"] == tried["level"])
            if today != tried["given"]:
                lost.append((seen.scenario.name, today, tried))
    assert lost == []


@on_each
def test_the_docs_give_these_results(stack):
    section = (ROOT / "docs/conformance.md").read_text().partition("## Busy clusters")[2]
    rows = re.findall(rf"^\| `{stack}` \|(.*)\|$", section, re.M)[:2]
    tallies = tally_jobs(runs_of(stack)), tally_answers(runs_of(stack))
    assert [list(map(int, re.findall(r"\d+", row))) for row in rows] == [
        list(each.values()) for each in tallies
    ]


def test_a_leader_that_is_placed_alone_is_not_said_to_run():
    (seen,) = (each for each in recorded("kueue")[1] if each.scenario.name.endswith("-30"))
    assert answers.causes_given(seen.states[0], seen.scenario.jobs)["job-2"] == "never-starts"
