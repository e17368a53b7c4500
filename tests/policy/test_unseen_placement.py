"""Limits on a level or a queue, where a scheduler would place the pods unseen."""

import pytest

from tests.support import (
    GPU,
    REQUIRED,
    errors,
    none_of,
    policy,
    queue,
    reviewed,
    runtime,
    stage,
    train_job,
    two_racks,
)
from tests.workloads.test_job import job, template


@pytest.mark.parametrize(
    ("scheduler", "pods", "resource", "is_denied"),
    [
        ("default-scheduler", 2, GPU, True),
        (None, 2, GPU, True),
        ("volcano", 2, GPU, False),
        (None, 1, GPU, False),
        (None, 2, "cpu", False),
    ],
)
def test_several_pods_with_devices_cannot_bypass_the_level(scheduler, pods, resource, is_denied):
    more = stage(
        "more", None, {"limits": {resource: "1"}}, {"parallelism": pods}, scheduler=scheduler
    )
    cluster = runtime(stage(), more), queue(), *two_racks(), policy(limits={"widestLevel": "block"})
    result = reviewed(train_job(annotations={REQUIRED: "block"}), *cluster)
    assert errors(result) == ["limit-level"] * is_denied


def test_a_queue_that_yunikorn_will_choose_unseen_breaks_the_limit():
    asked, limited = job(2, template("yunikorn")), policy(limits={"queues": ["research"]})
    assert errors(reviewed(asked, limited, none_of("v1", "ConfigMap"))) == ["limit-queue"]
    assert "limit-queue" in {each.rule for each in reviewed(asked, limited).skipped}
