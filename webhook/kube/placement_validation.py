"""The reasons for which the API server refuses a pod's tolerations, affinity or spread."""

from collections.abc import Iterator

from webhook.kube.fields import Field
from webhook.kube.pods import Pod
from webhook.kube.refusals import LABEL_KEY, LABEL_VALUE, Refusal, one_of, refusal, written_as
from webhook.kube.selectors import REQUIRED_NODE_TERMS

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_OF_LABELS = ("In", "NotIn", "Exists", "DoesNotExist")
_OF_NODES = (*_OF_LABELS, "Gt", "Lt")
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")


def placement_refusals(pod: Pod) -> Iterator[Refusal]:
    for toleration in pod.setting("tolerations").each():
        yield from _toleration(toleration)
    for key, at in (item for spec in pod.specs for item in spec["nodeSelector"].entries().items()):
        yield from written_as(LABEL_KEY, Field(key, at.path, at.origin), "nodeSelector")
        yield from written_as(LABEL_VALUE, at, "nodeSelector")
    if pod.setting("affinity"):
        yield from _node_affinity(pod)
        yield from _pod_affinity(pod)
    seen = set()
    for at in pod.setting("topologySpreadConstraints").each():
        yield from _spread(at)
        if (pair := (at["topologyKey"].text(), at["whenUnsatisfiable"].text())) in seen:
            reason = "two spread constraints have the same topologyKey and whenUnsatisfiable"
            yield refusal(at, reason, "Remove one.")
        seen.add(pair)


def _toleration(at: Field) -> Iterator[Refusal]:
    key, operator, value = at["key"], at["operator"].text(), at["value"]
    # Gt and Lt are behind a feature gate, which we cannot see.
    yield from one_of(at["operator"], ("", "Equal", "Exists", "Gt", "Lt"), "a toleration")
    yield from one_of(at["effect"], ("", *_EFFECTS), "a toleration")
    if key.text():
        yield from written_as(LABEL_KEY, key, "a toleration")
    elif operator != "Exists":
        yield refusal(at, "a toleration has no key", "Add the key, or use operator: Exists.")
    if operator == "Exists" and value.text():
        reason = "a toleration has the operator Exists and a value"
        yield refusal(value, reason, "Remove the value, or use operator: Equal.")
    elif operator in ("", "Equal"):
        yield from written_as(LABEL_VALUE, value, "a toleration")
    if at["tolerationSeconds"] and at["effect"].text() != "NoExecute":
        reason = "a toleration has tolerationSeconds without the effect NoExecute"
        yield refusal(at["tolerationSeconds"], reason, "Remove it, or set that effect.")


def _requirement(at: Field, operators: tuple[str, ...], where: str) -> Iterator[Refusal]:
    operator, values = at["operator"].text(), len(at["values"].each())
    yield from written_as(LABEL_KEY, at["key"], where)
    yield from one_of(at["operator"], operators, where)
    needs = {"In": values > 0, "NotIn": values > 0, "Gt": values == 1, "Lt": values == 1}
    if operator in operators and not needs.get(operator, values == 0):
        fix = "In and NotIn need values, Gt and Lt one value, and the others none."
        yield refusal(at, f"in {where}, the values do not go with the operator {operator}", fix)


def _weighted(items: Field, where: str) -> Iterator[Refusal]:
    for item in items.each():
        if not 1 <= (weight := item["weight"].integer(0)) <= 100:
            yield refusal(item["weight"], f"{where} has the weight {weight}", "Use 1 to 100.")


def _node_affinity(pod: Pod) -> Iterator[Refusal]:
    required, where = pod.setting(*REQUIRED_NODE_TERMS), "the node affinity"
    preferred = pod.setting("affinity", "nodeAffinity", _PREFERRED)
    if pod.setting(*REQUIRED_NODE_TERMS[:-1]) and not required.each():
        yield refusal(required, f"{where} has no nodeSelectorTerms", "Add one, or remove it.")
    yield from _weighted(preferred, where)
    for term in (*required.each(), *(item["preference"] for item in preferred.each())):
        for each in term["matchExpressions"].each():
            yield from _requirement(each, _OF_NODES, where)
        for each in term["matchFields"].each():
            yield from one_of(each["key"], ("metadata.name",), "matchFields")
            if each["operator"].text() not in ("In", "NotIn") or len(each["values"].each()) != 1:
                fix = "Write one term for each node, or select by the hostname label."
                yield refusal(each, "matchFields takes In or NotIn with exactly one value", fix)


def _pod_affinity(pod: Pod) -> Iterator[Refusal]:
    for side in ("podAffinity", "podAntiAffinity"):
        required, preferred = (pod.setting("affinity", side, key) for key in (REQUIRED, _PREFERRED))
        yield from _weighted(preferred, side)
        for term in (*required.each(), *(item["podAffinityTerm"] for item in preferred.each())):
            yield from written_as(LABEL_KEY, term["topologyKey"], f"the topologyKey of {side}")
            for each in term["labelSelector", "matchExpressions"].each():
                yield from _requirement(each, _OF_LABELS, side)


def _spread(at: Field) -> Iterator[Refusal]:
    where, is_hard = "a spread constraint", at["whenUnsatisfiable"].text() == "DoNotSchedule"
    yield from one_of(at["whenUnsatisfiable"], ("DoNotSchedule", "ScheduleAnyway"), where)
    if not at["topologyKey"].text():
        yield refusal(at["topologyKey"], f"{where} has no topologyKey", "Name a node label.")
    if at["maxSkew"].integer(0) < 1:
        yield refusal(at["maxSkew"], f"{where} needs a maxSkew from 1", "Set it to 1 or more.")
    if at["minDomains"] and not (is_hard and at["minDomains"].integer(0) > 0):
        reason = "minDomains must be from 1, and goes only with DoNotSchedule"
        yield refusal(at["minDomains"], reason, "Correct it, or remove it.")
