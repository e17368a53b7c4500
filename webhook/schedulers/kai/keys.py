"""The labels and annotations of a TrainJob, as KAI's pod-grouper will read them.

It reads the JobSet's, and takes from the TrainJob's own metadata what the JobSet lacks. So a
runtime's value beats the job's, unless gangkeeper lifts the job's into the JobSet.
"""

from collections.abc import Iterator, Mapping
from typing import Literal

from webhook.contracts import Context, check
from webhook.kube.fields import ABSENT, Field
from webhook.model.finding import Problem, Rule
from webhook.model.wording import quoted
from webhook.model.workload import Workload, annotation
from webhook.schedulers.kai.kinds import PREEMPTIBILITY_LABEL, PRIORITY_CLASS_LABEL, QUEUE_LABEL
from webhook.structs import Part

TOPOLOGY_KEYS = (
    "kai.scheduler/topology",
    "kai.scheduler/topology-required-placement",
    "kai.scheduler/topology-preferred-placement",
)
SEGMENT_SIZE = "kai.scheduler/segment-size"
SEGMENT_LEVELS = (
    "kai.scheduler/segment-topology-required-placement",
    "kai.scheduler/segment-topology-preferred-placement",
)
MIN_MEMBER = "kai.scheduler/batch-min-member"

Side = Literal["labels", "annotations"]

_KEYS: Mapping[Side, tuple[str, ...]] = {
    "labels": (QUEUE_LABEL, PREEMPTIBILITY_LABEL, PRIORITY_CLASS_LABEL),
    "annotations": (*TOPOLOGY_KEYS, MIN_MEMBER),
}


class Keys(Part, frozen=True):
    workload: Workload
    lifts: bool  # Whether gangkeeper may change the job.

    def own(self, side: Side, key: str) -> Field:
        """Look in the workload's own metadata. People also write the queue as an annotation."""
        metadata = self.workload.metadata
        if key == QUEUE_LABEL and self.lifts:
            return metadata.label(key) or self.workload.misplaced(annotation(key))
        return metadata.side(side).get(key, ABSENT)

    def on_child(self, side: Side, key: str) -> Field:
        return self.workload.child_metadata.side(side).get(key, ABSENT)

    def get(self, side: Side, key: str) -> Field:
        """Return the value that counts. An absent one has the path at which to write it."""
        own, over = self.own(side, key), self.on_child(side, key)
        if own and (over.value == own.value or (self.lifts and not self.workload.is_own(over))):
            return own
        return over or own or Field(None, ("metadata", side, key))

    def lifted(self, side: Side) -> dict[str, str]:
        """Return the job's values that its runtime's would hide."""
        return {
            key: own.text()
            for key in _KEYS[side]
            if (own := self.own(side, key)) and (over := self.on_child(side, key))
            if over.value != own.value and not self.workload.is_own(over)
        }


KEY_IGNORED = Rule(
    "kai-key-ignored",
    "warning",
    "runs-otherwise",
    summary="The job's own metadata sets one of KAI's keys, and KAI will use another value.",
    remedy="Set it once. The JobSet's metadata, from the runtime or an override, comes first.",
)


@check(KEY_IGNORED, Keys)
def kai_key_ignored(keys: Keys, _: Context) -> Iterator[Problem]:
    for side, names in _KEYS.items():
        for key in names:
            own, over = keys.own(side, key), keys.on_child(side, key)
            if own and over and own.value != over.value:
                message = f"KAI will use the JobSet's {quoted(over.value)}, not {quoted(own.value)}"
                yield Problem(own, message)
    misplaced, used = (
        keys.workload.misplaced(annotation(QUEUE_LABEL)),
        keys.get("labels", QUEUE_LABEL),
    )
    if misplaced and misplaced.value != used.value:
        yield Problem(misplaced, f"KAI reads {QUEUE_LABEL} only as a label", "Make it a label.")
