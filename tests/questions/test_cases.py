"""`why` and `capacity` on states that real schedulers left a busy cluster in.

Header comments: `ask` (the command; `capacity --like` gets the last document), `truth` (what was
seen when the cluster was changed), `cause` (or `not CAUSE`), `holder` (the first), `mentions` and
`lacks` (words of our own answer), and `now` or `withPreemption` (a range, for the whole cluster).
The expected answers are model-labelled.
"""

import json
from pathlib import Path

import pytest

from tests import acceptance
from tests.support import gangkeeper, write

FILES = sorted(Path(__file__).with_name("cases").glob("*.yaml"))


def asking(command):
    files = [file for file in FILES if f"# ask: {command}" in file.read_text()]
    return pytest.mark.parametrize("file", files, ids=lambda file: file.stem)


def answer_to(case, *more):
    done = gangkeeper(*case.header["ask"].split(), "-o", "json", *more)
    assert done.exit_code == 0, done.stderr
    return json.loads(done.stdout)


def words_in(case, key):
    return [word.strip() for word in case.header.get(key, "").split(",") if word]


@asking("why")
def test_why(file):
    case = acceptance.load(file)
    (answer,) = answer_to(case, "--cluster", file)["results"]
    holders, cause = [each["name"] for each in answer["holders"]], case.header.get("cause", "not ")
    assert (answer["cause"] == cause.removeprefix("not ")) != cause.startswith("not ")
    if "holder" in case.header:
        assert (holders[0], answer["holders"][0]["sufficient"]) == (case.header["holder"], True)
    own = [answer["summary"], answer["help"] or "", *answer["evidence"], *answer["also"], *holders]
    text = " ".join(own).lower()
    assert [word for word in words_in(case, "mentions") if word not in text] == []
    assert [word for word in words_in(case, "lacks") if word in text] == []


@asking("capacity")
def test_capacity(file, tmp_path):
    case = acceptance.load(file)
    job, state = write(tmp_path / "job.yaml", case.subject), tmp_path / "state.yaml"
    state.write_text(file.read_text().rpartition("---\n")[0])
    widest = answer_to(case, "--like", job, "--cluster", state)["levels"][-1]
    (key,) = case.header.keys() & {"now", "withPreemption"}
    least, most = map(int, case.header[key].split(".."))
    assert least <= widest[key] <= most
