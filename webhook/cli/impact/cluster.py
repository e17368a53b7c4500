"""What a change does beyond a review's verdict: to running and waiting gangs, and to queues."""

from webhook.cli.checking import Checked
from webhook.cli.impact.changes import FREED, INTERRUPTED, STOPPED, STUCK
from webhook.cli.impact.outcomes import Outcome
from webhook.cli.manifests import without_file
from webhook.cluster.core import NODE, allocatable_in
from webhook.cluster.karpenter import NODE_POOL
from webhook.cluster.state import Stored
from webhook.engine.admission import Result
from webhook.kube.kinds import Ref
from webhook.model.finding import Finding, Rule
from webhook.overview.gpus import is_accelerator
from webhook.questions.never import queues_of_both, why_stopped
from webhook.questions.node_changes import Fate, fates_of
from webhook.questions.present import Present
from webhook.questions.stored_jobs import live_jobs
from webhook.rules.manifests import LOSES_PODS, NEWLY_ABLE_TO_START, NEWLY_STUCK, QUEUE_STOPPED
from webhook.schedulers.volcano.kinds import HYPER_NODE

NODE_KINDS = (NODE, NODE_POOL, HYPER_NODE)  # A change to these changes where gangs can be.
_USUAL_GPU, _PARTITION = "nvidia.com/gpu", "nvidia.com/mig-"

Outcomes = dict[Ref, tuple[Checked, Outcome]]


def gang_outcomes(before: Present, after: Present) -> Outcomes:
    return {each.job.ref: _of_fate(each) for each in fates_of(live_jobs(before), before, after)}


def queue_outcomes(before: Present, after: Present, only: set[Ref] | None = None) -> Outcomes:
    outcomes, offered = {}, allocatable_in(before.state[NODE])
    gpus = [each for each in offered if is_accelerator(each) or each.startswith(_PARTITION)] or [
        _USUAL_GPU
    ]
    for ref, scheduler in queues_of_both(before, after).items():
        is_asked = only is None or ref in only
        if is_asked and (found := why_stopped(ref, scheduler, gpus, before, after)):
            message = f"not even a job of one pod could start in it: {found.message}"
            queue = after.state[ref.kind].objects[ref]
            outcomes[ref] = _outcome(queue, STOPPED, QUEUE_STOPPED, message)
    return outcomes


def _of_fate(fate: Fate) -> tuple[Checked, Outcome]:
    rule = {"stuck": NEWLY_STUCK, "freed": NEWLY_ABLE_TO_START}.get(fate.what, LOSES_PODS)
    change = INTERRUPTED if fate.loses_pods else STUCK if fate.what == "stuck" else FREED
    return _outcome(fate.job, change, rule, fate.message)


def _outcome(stored: Stored, change: str, rule: Rule, message: str) -> tuple[Checked, Outcome]:
    finding = Finding(rule.id, rule.severity, ("spec",), message, rule.remedy, effect=rule.effect)
    checked = Checked(without_file(stored.obj), stored.ref, Result(stored.obj, []))
    return checked, Outcome(change, (finding,))
