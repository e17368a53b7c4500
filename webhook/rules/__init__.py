"""The registry, and the rules about any gang. Importing a module registers its rules."""

from webhook.rules import (
    annotations,
    fit,
    limits,
    manifests,
    pods,
    priority,
    queues,
    topology,
    values,
)

__all__ = [
    "annotations",
    "fit",
    "limits",
    "manifests",
    "pods",
    "priority",
    "queues",
    "topology",
    "values",
]
