"""Faults of a manifest as a file. Only `check` can see them, and no policy changes them."""

from webhook.model.finding import Rule

KIND_MISTYPED = Rule(
    "kind-mistyped",
    "error",
    "never-starts",
    summary="A manifest's kind or apiVersion is nearly one of ours, and no cluster serves it.",
    remedy="Correct the kind or the apiVersion.",
)
KEY_DUPLICATED = Rule(
    "key-duplicated",
    "error",
    "runs-otherwise",
    summary="A mapping has a key twice, so one value is lost. With equal values it only warns.",
    remedy="Remove one of the two. kubectl would keep the later one, and kustomize refuse both.",
)
NEWLY_ADMITTED = Rule(
    "newly-admitted",
    "info",
    "runs-otherwise",
    summary="For `impact`: the change lets in an object that was denied.",
    remedy="Make sure that this is meant.",
)
PATCHED_DIFFERENTLY = Rule(
    "patched-differently",
    "info",
    "runs-otherwise",
    summary="For `impact`: with the change, a new copy of the job is given another value.",
    remedy="Make sure that this is meant. Jobs that exist keep what they have.",
)
LOSES_PODS = Rule(
    "loses-pods",
    "warning",
    "runs-otherwise",
    summary="For `impact`: a running gang has pods on nodes that would go.",
    remedy="Let it end or save a checkpoint first, or leave those nodes for later.",
)
NEWLY_STUCK = Rule(
    "newly-stuck",
    "error",
    "never-starts",
    summary="For `impact`: with the nodes that are left, a gang that exists could never start.",
    remedy="Keep more nodes, or have the job made smaller first.",
)
NEWLY_ABLE_TO_START = Rule(
    "newly-able-to-start",
    "info",
    "runs-otherwise",
    summary="For `impact`: with the new nodes, a gang that waits could start.",
    remedy="Each gang is tried by itself, so another may take the room first.",
)
QUEUE_STOPPED = Rule(
    "queue-stopped",
    "error",
    "never-starts",
    summary="For `impact`: a queue stays, and no job could start in it any more.",
    remedy="Keep what the queue needs, or delete the queue too.",
)
