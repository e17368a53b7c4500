"""`widestLevel` and the pods that a job sends to another scheduler."""

import pytest

from tests.support import (
    GPU,
    REQUIRED,
    errors,
    policy,
    queue,
    reviewed,
    runtime,
    stage,
    train_job,
    two_racks,
)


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
