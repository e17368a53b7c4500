"""The code behind Grove's line in the registry. It is imported when it is first called."""

from webhook.workloads.grove.bindings import level_names, warm
from webhook.workloads.grove.completing import inject_constraint, restore_constraint
from webhook.workloads.grove.explaining import explain_expansion
from webhook.workloads.grove.podgang import read_pod_gang
from webhook.workloads.grove.reading import read_clique_set

__all__ = [
    "explain_expansion",
    "inject_constraint",
    "level_names",
    "read_clique_set",
    "read_pod_gang",
    "restore_constraint",
    "warm",
]
