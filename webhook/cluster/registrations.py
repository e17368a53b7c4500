"""gangkeeper's own registration, which says what namespaces the API server never asks about."""

from webhook.cluster.core import NAMESPACE, namespace_labels
from webhook.cluster.state import ClusterState
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import Kind, Ref, keeping
from webhook.kube.selectors import Selector, matches, read_label_selector

REGISTRATION = Kind(
    "admissionregistration.k8s.io",
    ("v1",),
    "ValidatingWebhookConfiguration",
    "validatingwebhookconfigurations",
)

_ALWAYS_EXCLUDED = "kube-system"
_cut = keeping(webhooks={"name": True, "namespaceSelector": True, "failurePolicy": True})


def _selectors(obj: Field) -> list[Selector]:
    return [read_label_selector(each["namespaceSelector"]) for each in _ours(obj)]


def _ours(obj: Field) -> list[Field]:
    return [e for e in obj["webhooks"].each() if e["name"].text().endswith(".gangkeeper.dev")]


def our_webhooks(state: ClusterState) -> list[Field]:
    return [each for _, found in state[REGISTRATION].read_all(_ours)[0] for each in found]


def our_registration(obj: Json) -> Json | None:
    """Return what a snapshot keeps of a registration, or None for another webhook's."""
    return _cut(obj) if _selectors(Field(obj)) else None


def is_excluded(namespace: str, state: ClusterState) -> bool:
    selectors = [each for _, found in state[REGISTRATION].read_all(_selectors)[0] for each in found]
    if not selectors or not namespace:
        return namespace == _ALWAYS_EXCLUDED
    stored = state.get(Ref(NAMESPACE, "", namespace))
    labels = namespace_labels(namespace, stored)
    if not stored:  # A requirement on a label that we cannot see must not exempt a job from review.
        selectors = [tuple(r for r in each if r.key in labels) for each in selectors]
    return not any(matches(selector, labels) for selector in selectors)
