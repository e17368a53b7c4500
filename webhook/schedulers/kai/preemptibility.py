"""Whether a gang can be preempted. One that cannot must stay within its queue's quota."""

from webhook.cluster.core import PRIORITY_CLASS
from webhook.cluster.priorities import priority_of
from webhook.contracts import Context
from webhook.kube.fields import Field
from webhook.model.workload import Role
from webhook.rules.references import not_known
from webhook.schedulers.kai.kinds import PREEMPTIBILITY_LABEL, PRIORITY_CLASS_LABEL
from webhook.structs import Struct

PREEMPTIBILITIES = ("preemptible", "non-preemptible")

_NON_PREEMPTIBLE_PRIORITY = 100


class Standing(Struct, frozen=True):
    """What a PodGroup says about its priority."""

    preemptibility: str
    class_name: str  # Empty for the cluster's default.
    is_checked: bool = False  # If the class does not exist, the pod-grouper takes a low one.


def standing_of(role: Role, preemptibility: Field, priority_class: Field) -> Standing:
    """Return what the pod-grouper makes of one pod and of its owner's two labels."""
    of_pod = role.pod_metadata.label
    stated = (at.text() for at in (preemptibility, of_pod(PREEMPTIBILITY_LABEL)))
    word = next((each for each in stated if each in PREEMPTIBILITIES), "")
    if "labels" in role.priority_class.path:  # The kind has a label of its own, which comes first.
        return Standing(word, role.priority_class.text())
    label = priority_class or of_pod(PRIORITY_CLASS_LABEL)
    if label and not label.text():
        return Standing(word or PREEMPTIBILITIES[0], "")
    return Standing(word, (label or role.priority_class).text(), is_checked=True)


def why_non_preemptible(standing: Standing, context: Context) -> str:
    """Return nothing for a gang that can be preempted."""
    stated, name, is_checked = standing.preemptibility, standing.class_name, standing.is_checked
    if stated in PREEMPTIBILITIES:
        return "" if stated == PREEMPTIBILITIES[0] else "is non-preemptible"
    if name:
        context.cluster.find(PRIORITY_CLASS, name)  # So that a miss is confirmed by a live read.
    priority = priority_of(name, context.cluster)
    if priority is None and not context.cluster[PRIORITY_CLASS].complete:
        raise not_known(PRIORITY_CLASS)
    if priority is None and not is_checked:
        priority = priority_of("", context.cluster)
    if priority is None or priority.value < _NON_PREEMPTIBLE_PRIORITY:
        return ""
    which = "PriorityClass" if priority.class_name == name else "the default PriorityClass"
    return f"is non-preemptible, with {which} {priority.class_name} at {priority.value},"
