"""The one way to report a reference to an object that does not exist."""

from collections.abc import Iterator

from webhook.contracts import Context
from webhook.kube.fields import Field
from webhook.kube.kinds import Kind
from webhook.model.finding import Problem, Unknown
from webhook.model.wording import near_miss, quoted


def not_known(kind: Kind) -> Unknown:
    return Unknown(f"the cluster's {kind.name} objects are not known")


def missing_reference(kind: Kind, name: Field, context: Context) -> Iterator[Problem]:
    """Nothing for an empty name. Skips the rule where absence is not a fact."""
    wanted = name.text()
    if not wanted or context.cluster.find(kind, wanted, context.namespace):
        return
    collection = context.cluster[kind]
    if not collection.complete:
        raise not_known(kind)
    namespace = context.namespace if kind.namespaced else ""
    where = f" in namespace {namespace}" if namespace else ""
    hint = near_miss(wanted, collection.names(namespace), "Create it first, or name another.")
    yield Problem(name, f"{kind.name} {quoted(wanted)} does not exist{where}", hint, wanted)
