"""What is injected for KAI and Grove is stored by a real API server, and survives a replace."""

from sandbox.control_plane import USER
from tests.schedulers.kai.builders import (
    BLOCK,
    HARD,
    NAME,
    QUEUE,
    RACK,
    binding,
    clique,
    clique_set,
    kai_group,
    kai_queue,
    kai_runtime,
    kai_topology,
    pack,
    scaling_group,
    seen_by_kai,
)
from tests.support import PREFERRED, REQUIRED, policy, train_job
from tests.workloads.grove.builders import IN_SCALED, member, pod_gang
from webhook.kube.patch import update


def created_and_replaced(plane, obj):
    created = plane.call("POST", plane.collection(obj, "team-a"), obj, USER)
    assert created.ok, created.body
    version = {"resourceVersion": created.body["metadata"]["resourceVersion"]}
    replaced = plane.call("PUT", plane.path(obj), update(obj, ("metadata",), version), USER)
    assert replaced.ok, replaced.body
    assert replaced.body["spec"] == created.body["spec"]
    assert replaced.warnings == []
    assert [each for each in created.warnings if "[shared-memory-missing]" not in each] == []
    return replaced.body


def test_a_live_webhook_completes_and_judges_their_objects(plane, serve, store):
    inherited = kai_runtime(annotations={NAME: "fabric", HARD: BLOCK}, name="wide")
    store(kai_runtime(), inherited, kai_topology(), kai_queue("research"), binding())
    store(policy(defaults={"queue": "research"}))
    job = train_job(annotations={REQUIRED: "rack"})
    override = train_job(annotations={REQUIRED: "rack"}, name="other", runtimeRef={"name": "wide"})
    serving = clique_set(
        clique(minAvailable=2),
        groups=[scaling_group(constraint=pack("rack"))],
        queue=None,
        annotations={REQUIRED: "block", PREFERRED: "rack"},
    )
    expected = {NAME: "fabric", HARD: RACK, QUEUE: "research"}
    try:
        with serve("--live"):
            assert seen_by_kai(created_and_replaced(plane, job)) == expected
            assert seen_by_kai(created_and_replaced(plane, override), inherited) == expected
            stored = created_and_replaced(plane, serving)
            assert stored["spec"]["template"]["topologyConstraint"] == pack("block", "rack")
            assert stored["metadata"]["labels"] == {QUEUE: "research"}

            def dry_run(obj):
                return plane.call(
                    "POST", plane.collection(obj, "team-a") + "?dryRun=All", obj, USER
                )

            gang = pod_gang("serve-0-decode-0", [member(IN_SCALED)], BLOCK)
            gang["metadata"]["ownerReferences"][0]["uid"] = stored["metadata"]["uid"]
            (warning,) = dry_run(gang).warnings
            assert "[podgang-differs]" in warning
            assert "[queue-missing]" in dry_run(kai_group(queue="gone")).body["message"]
    finally:
        for obj in (job, override, serving):
            plane.remove(obj)
