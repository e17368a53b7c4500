"""What Kueue's ConfigMap says about the jobs that it manages."""

from collections.abc import Iterator

from webhook.cluster.config_maps import CONFIG_MAP, ConfigMaps, read_yaml
from webhook.cluster.core import NAMESPACE, namespace_labels
from webhook.cluster.crds import CRD, served_versions
from webhook.contracts import Context, check
from webhook.definitions.model import DefinedKind
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind, controller_of
from webhook.kube.selectors import Selector, matches, read_label_selector
from webhook.model.finding import Effect, Problem
from webhook.model.wording import quoted
from webhook.model.workload import Workload
from webhook.rules.structure import GANG_NOT_FORMED
from webhook.schedulers.kueue.kinds import (
    CLUSTER_QUEUE,
    DEFAULT_QUEUE,
    KINDS,
    LOCAL_QUEUE,
    NAME,
    QUEUE_LABEL,
)
from webhook.structs import Struct

CONFIG_MAPS = ConfigMaps(("kueue-manager-config",), ("kueue-system",), "kueue.namespace")
_KEY = "controller_manager_config.yaml"


class _Configuration(Struct, frozen=True):
    frameworks: frozenset[str]  # Each as GROUP/KIND, with the kind in lower case.
    namespaces: Selector

    def lists(self, kind: Kind) -> bool:
        return f"{kind.group}/{kind.name.lower()}" in self.frameworks


def _configuration(conf: Field) -> _Configuration:
    integrations = conf["integrations"]
    external = (each.split(".", 2) for each in integrations["externalFrameworks"].texts())
    frameworks = {f"{words[-1]}/{words[0].lower()}" for words in external}
    frameworks.update(integrations["frameworks"].texts() or ["batch/job"])
    namespaces = read_label_selector(conf["managedJobsNamespaceSelector"])
    return _Configuration(frozenset(frameworks), namespaces)


def _read(config_map: Field) -> _Configuration | None:
    return read_yaml(config_map, _KEY, _configuration)


def _configuration_of(context: Context) -> _Configuration | None:
    stored = CONFIG_MAPS.find(context.cluster, context.policy.value(CONFIG_MAPS.setting))
    return stored.read(_read) if stored else None


def _is_absent(context: Context) -> bool:
    """Return whether the state has the CRDs and the ConfigMaps, and no trace of Kueue."""
    cluster = context.cluster
    if not (cluster[CRD].complete and cluster[CONFIG_MAP].complete) or _configuration_of(context):
        return False
    has_objects = cluster[LOCAL_QUEUE].complete or any(cluster[each].objects for each in KINDS)
    return not (has_objects or served_versions(CLUSTER_QUEUE.resource, cluster))


def passes_over(job: Field, context: Context) -> str:
    """Say why Kueue will not manage the job, whatever its label. Nothing, if that is not known."""
    if _is_absent(context):
        return "it is not installed"
    known, kind = _configuration_of(context), context.registry.kind_of(job.value)
    if not (known and kind):
        return ""
    is_selective = known.namespaces and context.namespace
    namespace = context.cluster.find(NAMESPACE, context.namespace) if is_selective else None
    if namespace and not matches(known.namespaces, namespace_labels(namespace.ref.name, namespace)):
        return "its managedJobsNamespaceSelector leaves out this namespace"
    # KubeRay copies the label to the cluster that it makes, and so may an operator we do not know.
    is_passed_on = isinstance(kind, DefinedKind) or (
        kind.group == "ray.io" and "ray.io/raycluster" in known.frameworks
    )
    is_managed = known.lists(kind) or is_passed_on
    return "" if is_managed else f"its integrations.frameworks lack {kind.name}"


def default_labels(job: Field, context: Context) -> dict[str, str]:
    """Return what Kueue's webhook adds to a job that names no queue."""
    known, kind = _configuration_of(context), context.registry.kind_of(job.value)
    if not (known and kind and known.lists(kind)) or job["metadata", "labels", QUEUE_LABEL].text():
        return {}
    has_default = context.cluster.find(LOCAL_QUEUE, DEFAULT_QUEUE, context.namespace)
    is_added = has_default and not controller_of(job) and not passes_over(job, context)
    return {QUEUE_LABEL: DEFAULT_QUEUE} if is_added else {}


@check(GANG_NOT_FORMED, Workload)
def not_managed(workload: Workload, context: Context) -> Iterator[Problem]:
    at, pairs = workload.metadata.label(QUEUE_LABEL), context.registry.pairs_by_kind
    if not (at.text() and any(p.scheduler.name == NAME for p in pairs.get(workload.kind, ()))):
        return
    if not workload.is_template and (why := passes_over(workload.obj, context)):
        effect: Effect = "runs-otherwise"
        outcome = f"it will not wait in queue {quoted(at.value)}"
        if workload.kind.is_suspended(workload.obj.value):
            effect, outcome = "never-starts", "nothing will resume it"
        message = f"Kueue does not manage the job, since {why}, so {outcome}"
        hint = "Ask an operator to set Kueue up for it, or use a kind that Kueue manages."
        yield Problem(at, message, hint, certain=False, effect=effect)
