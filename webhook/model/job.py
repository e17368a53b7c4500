"""A training job as schedulers' modules see it, and what they can ask to have written on it.

They need not know which Trainer version is installed, or how it merges a job with its runtime.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from webhook.kube.fields import EMPTY, Field, Json
from webhook.kube.pods import Pod
from webhook.kube.resources import Resources
from webhook.kube.selectors import NodeFilter
from webhook.model.gang import Metadata


class Wait(NamedTuple):
    stage: str
    until: str  # Ready or Complete.
    at: Field


class Stage(NamedTuple):
    """One of the JobSet's replicated jobs, after all overrides."""

    name: str
    role: str  # trainer, dataset-initializer, model-initializer, or empty.
    at: Field
    replicas: int
    parallelism: int
    pod: Pod
    requests: Resources
    node_filter: NodeFilter
    placement: Json  # The pod's nodeSelector, affinity and tolerations.
    scheduler_name: Field
    priority_class: Field
    job_metadata: Metadata
    pod_metadata: Metadata
    waits: tuple[Wait, ...]
    is_main: bool  # The stage that numNodes sizes.
    is_indexed: bool

    @property
    def pods(self) -> int:
        return self.replicas * self.parallelism


class Job(NamedTuple):
    """A TrainJob merged with its runtime, or a runtime by itself."""

    obj: Field
    name: str
    namespace: str
    metadata: Metadata  # The object's own, which Trainer passes on to nothing.
    jobset_metadata: Metadata
    stages: tuple[Stage, ...]
    gang_policy: Field  # The runtime's podGroupPolicy.
    size_at: Field
    is_template: bool = False  # A runtime by itself.
    is_estimate: bool = False  # Sized from its own fields, for want of the runtime.
    # What gangkeeper's own override gives the pods, even where the stages are read without it.
    injected: tuple[Metadata, ...] = ()

    def is_own(self, value: Field) -> bool:
        """Whether the job set a merged value, and not its runtime."""
        return not self.is_template and value.origin == self.obj.origin

    def is_injected(self, value: Field) -> bool:
        """Whether gangkeeper wrote a label or an annotation of a pod."""
        return self.is_own(value) and any(
            value.path == ours.path
            for metadata in self.injected
            for ours in (*metadata.labels.values(), *metadata.annotations.values())
        )

    def names_scheduler(self, names: frozenset[str]) -> bool:
        return any(stage.scheduler_name.text() in names for stage in self.stages)


class PodInjection(NamedTuple):
    labels: Mapping[str, str] = EMPTY
    annotations: Mapping[str, str] = EMPTY
    affinity: Mapping[str, Any] = EMPTY


class Injection(NamedTuple):
    labels: Mapping[str, str] = EMPTY  # On the job itself.
    annotations: Mapping[str, str] = EMPTY
    jobset_labels: Mapping[str, str] = EMPTY
    jobset_annotations: Mapping[str, str] = EMPTY
    pods: Mapping[str, PodInjection] = EMPTY  # By stage.
