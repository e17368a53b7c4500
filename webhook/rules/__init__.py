"""The registry, and the rules about any gang. Importing a module registers its rules."""

from webhook.rules import fit, limits, pods, priority, queues, topology, values

__all__ = ["fit", "limits", "pods", "priority", "queues", "topology", "values"]
