"""Volcano, as it is installed by default, and with its topology and capacity plugins."""

import json
from collections.abc import Callable
from functools import partial

from conformance.drafts import make
from conformance.jobs import USUAL
from conformance.model import GPU, Draft, Scenario, Stack
from conformance.programs import Place, Program
from conformance.stacks import limit_scenes
from conformance.stacks import volcano_scenes as scenes
from conformance.stacks.run_times import pod_deadlines_end_a_job_on_time
from conformance.stacks.stages import staged_at_random
from conformance.stacks.volcano_jobs import on_volcano
from conformance.stage import Stage
from webhook.kube.fields import Json
from webhook.model.annotations import TOPOLOGY_REQUIRED

_API = "scheduling.volcano.sh/v1beta1"
_ADMISSION = (
    "/jobs/mutate,/jobs/validate,/podgroups/validate,/queues/mutate,/queues/validate,"
    "/hypernodes/validate,/cronjobs/validate"
)


def _configuration(actions: str, *plugins: Json) -> str:
    first = [
        {"name": "priority"},
        {"name": "gang", "enablePreemptable": False},
        {"name": "conformance"},
    ]
    second: list[Json] = [
        {"name": name} for name in ("overcommit", "predicates", "nodeorder", "binpack")
    ]
    second.insert(1, {"name": "drf", "enablePreemptable": False})
    return json.dumps(
        {
            "actions": actions,
            "tiers": [{"plugins": first}, {"plugins": [*second, *plugins]}],
        }
    )


def _common(at: Place) -> list[str]:
    return [
        f"--kubeconfig={at.kubeconfig}",
        "--leader-elect=false",
        "--kube-api-qps=500",
        "--kube-api-burst=500",
    ]


def _scheduler(at: Place) -> list[str]:
    path = at.directory / "volcano-scheduler.conf"
    path.write_text(at.settings["volcano"])
    period = f"--schedule-period={at.settings.get('period', '1s')}"
    return [*_common(at), f"--scheduler-conf={path}", period, "--vmodule=scheduler=4"]


def _webhooks(at: Place) -> list[str]:
    return [
        f"--kubeconfig={at.kubeconfig}",
        *(f"--{name}-file={at.certs / 'tls.crt'}" for name in ("tls-cert", "ca-cert")),
        f"--tls-private-key-file={at.certs / 'tls.key'}",
        *(
            "--listen-address=127.0.0.1",
            f"--port={at.port}",
            f"--webhook-url=https://127.0.0.1:{at.port}",
        ),
        f"--enabled-admission={_ADMISSION}",
    ]


_PROGRAMS = (
    Program(
        "vc-webhook-manager",
        "volcano-system:volcano-admission",
        _webhooks,
        serves_webhooks=True,
        awaits_registrations=True,
    ),
    Program("vc-scheduler", "volcano-system:volcano-scheduler", _scheduler),
    Program("vc-controller-manager", "volcano-system:volcano-controllers", _common),
)


def _queues(draft: Draft, has_hierarchy: bool) -> str:
    """Add a queue, alone or in a tree, and return the name that the job will use."""
    rng, name = draft.rng, draft.name

    def add(name: str, **spec: object) -> None:
        draft.objects.append(make(_API, "Queue", name, spec={"weight": 1, **spec}))

    limit, roll = {GPU: str(rng.choice([8, 16, 32]))}, rng.random()
    if roll < 0.7:
        add(name, **({"capability": limit} if roll < 0.4 else {}))
        return name if rng.random() < 0.93 else f"{name}-typo"
    # With no hierarchy, guarantees come off the nodes of all scenarios together. A scene has that.
    kept, has_guarantee = {GPU: "8"}, has_hierarchy and roll > 0.9
    guarantee = {"guarantee": {"resource": kept}, "deserved": kept} if has_guarantee else {}
    add(f"{name}-org", capability=limit, **guarantee)
    add(f"{name}-other", parent=f"{name}-org", **guarantee)
    add(name, parent=f"{name}-org")
    # With the hierarchy, one job in a parent queue stops those of all scenarios. A scene has that.
    return f"{name}-org" if roll < 0.77 and not has_hierarchy else name


def _complete(has_hierarchy: bool, draft: Draft) -> Scenario:
    rng = draft.rng
    queue = _queues(draft, has_hierarchy)
    if rng.random() < 0.7:
        draft.policy["operators"] = dict.fromkeys(
            ("MPIJob", "PyTorchJob", "RayCluster", "LeaderWorkerSet"), "volcano"
        )
    if rng.random() < 0.52:  # Without the topology plugin, only a level that is named is written.
        draft.annotations.clear()
        draft.annotations[TOPOLOGY_REQUIRED] = rng.choice(["rack", "block"])
    scenario = on_volcano(draft, queue)
    if draft.kind == "TrainJob":
        return staged_at_random(scenario, rng.random(), "volcano")
    if draft.kind == "VolcanoJob" and draft.leader and rng.random() < 0.5:
        scenario.job["spec"]["tasks"][1]["dependsOn"] = {"name": ["worker"]}
        scenario.job["spec"] |= {"minAvailable": draft.workers} if rng.random() < 0.7 else {}
    return scenario


def _stack(name: str, actions: str, plugins: list[Json], *told: Callable[[Stage], None]) -> Stack:
    text = _configuration(actions, *plugins)
    config_map = make(
        "v1",
        "ConfigMap",
        "volcano-scheduler-configmap",
        "volcano-system",
        data={"volcano-scheduler.conf": text},
    )
    settings = {"volcano": text, **dict.fromkeys(("kuberay", "kubeflow", "lws"), "volcano")}
    # Kubeflow's other operators pass no level on, so the kinds that do are there more often.
    kinds = (*USUAL, "VolcanoJob", "TrainJob", "VolcanoJob")
    complete = partial(_complete, any(each.get("enableHierarchy") for each in plugins))
    return Stack(
        name,
        _PROGRAMS,
        kinds,
        complete,
        settings,
        (config_map,),
        told,
        end_of_pass=("vc-scheduler", b"End scheduling"),
    )


DEFAULT = _stack(
    "volcano",
    "enqueue, allocate, backfill",
    [{"name": "proportion"}],
    scenes.idle_jobs_reserve_nothing,
    scenes.idle_jobs_of_other_operators_reserve_nothing,
    scenes.guarantees_of_others_are_out_of_reach,
    scenes.stuck_jobs_of_other_operators_reserve_nothing,
    limit_scenes.a_runtime_that_is_edited_with_its_job_gains_nothing,
    limit_scenes.a_deleted_snapshot_gains_nothing,
    pod_deadlines_end_a_job_on_time,
)
WITH_TOPOLOGY = _stack(
    "volcano-topology",
    "enqueue, allocate, preempt, backfill",
    [{"name": "capacity", "enableHierarchy": True}, {"name": "network-topology-aware"}],
    scenes.idle_jobs_reserve_nothing,
    scenes.defaults_leave_preemption_alone,
    scenes.remedies_start_the_job,
    scenes.one_group_in_a_parent_queue_stops_all,
    limit_scenes.a_group_that_comes_after_its_job_must_confine_it,
    limit_scenes.a_job_cannot_wait_for_the_group_of_a_smaller_one,
)
