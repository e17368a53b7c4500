"""An AppWrapper on Kueue, which knows only the pod sets that are declared or inferred."""

from webhook.contracts import Context, Pair, SchedulerView
from webhook.kube.fields import Field
from webhook.kube.kinds import group_and_kind
from webhook.kube.patch import get
from webhook.model.gang import Gang
from webhook.model.topology import Objection, TopologySupport
from webhook.model.workload import Role, Workload
from webhook.pairs.kueue.job import runs_in_waves
from webhook.schedulers.kueue.integration import KUEUE
from webhook.schedulers.kueue.pairing import KueuePairing
from webhook.structs import replace
from webhook.workloads.appwrapper.kinds import APP_WRAPPER
from webhook.workloads.appwrapper.reading import Wrapper, template_of

_MISCOUNTED = TopologySupport(
    obstacle=Objection(
        "Kueue is told of fewer pods than the components have, and would place only those",
        "Make each of the podSets count all pods of its template.",
    )
)


class _WrapperPairing(KueuePairing, frozen=True, kw_only=True):
    is_miscounted: bool


def _is_sweep(role: Role, wrapper: Workload) -> bool:
    """Return whether the role's pods do not need each other."""
    component, parent = (get(wrapper.obj.value, role.spec.path[:end]) for end in (4, -2))
    spec = Field(parent, role.spec.path[:-2])
    match group_and_kind(component):
        case "batch", "Job":
            return spec["completionMode"].text() != "Indexed" or runs_in_waves(spec)
        case "jobset.x-k8s.io", "JobSet":
            return spec["completionMode"].text("Indexed") != "Indexed" or runs_in_waves(spec)
    return group_and_kind(component) == ("apps", "Deployment")


def _pairing(workload: Workload, _: Context) -> KueuePairing | None:
    counted = {("", *each.template.path): each.pods for each in workload.part(Wrapper).pod_sets}
    known = [(r, counted[template_of(r)]) for r in workload.roles if template_of(r) in counted]
    if not known:
        return None
    roles = (
        replace(role, minimum=None)
        if pods == role.pods
        else replace(role, replicas=1, parallelism=max(pods, 0), minimum=None)
        for role, pods in known
    )
    return _WrapperPairing(
        roles=tuple(roles),
        checks_groups=False,
        sweeps=frozenset(role.name for role, _ in known if _is_sweep(role, workload)),
        is_miscounted=any(pods < role.most for role, pods in known),
    )


def _read(workload: Workload, gang: Gang, context: Context) -> SchedulerView:
    """With a level, Kueue holds back every pod for which it has chosen no node."""
    seen = KUEUE.read(workload, gang, context)
    if not workload.pairing(KUEUE.name, _WrapperPairing).is_miscounted:
        return seen
    topology = replace(seen.gang.topology, support=_MISCOUNTED)
    return replace(seen, gang=replace(seen.gang, topology=topology))


PAIR = Pair((APP_WRAPPER,), KUEUE, _pairing, read=_read)
