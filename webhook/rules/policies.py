"""Reviewing GangPolicy objects themselves."""

from collections.abc import Iterable, Iterator

from webhook.cluster.state import Lookups, Stored
from webhook.contracts import Context, Handler, Registry, Scope, SpecSchema, Subject, check
from webhook.definitions.schema import EVERY_GANG_KIND
from webhook.kube.fields import Field
from webhook.model.finding import Problem, Rule, Unknown
from webhook.model.wording import quoted, suggestion
from webhook.policy.loading import load_policies
from webhook.policy.model import read_policy
from webhook.policy.schema import GANG_POLICY
from webhook.policy.validation import level_references, policy_problems
from webhook.rules.policy_slips import SoundPolicy
from webhook.schemas.vocabulary import ANYTHING
from webhook.structs import Part

POLICY_INVALID = Rule(
    "policy-invalid",
    "error",
    "runs-otherwise",
    summary="A GangPolicy has an unknown key, rule id or level, or a value that cannot be used.",
    remedy="Compare it with docs/policy.md.",
)


class _Written(Part, frozen=True):
    obj: Field


@check(POLICY_INVALID, _Written)
def policy_invalid(policy: _Written, context: Context) -> Iterator[Problem]:
    problems = policy_problems(policy.obj, context.registry.rules)
    yield from problems
    if not problems:
        for problem in unknown_kinds(policy.obj, context.registry):
            context.cluster.doubt(EVERY_GANG_KIND)  # Its GangKind may have come just before it.
            yield problem
        own_name = policy.obj["metadata", "name"].text()
        stored = context.cluster[GANG_POLICY].objects.values()
        others = (each for each in stored if each.ref.name != own_name)
        yield from unknown_levels(policy.obj, others, context.registry, context.cluster)


def unknown_kinds(obj: Field, registry: Registry) -> Iterator[Problem]:
    """A mistyped kind would make a valid policy cover nothing."""
    kinds = [each.kind for each in registry.adapters]
    kinds += (handler.kind for each in registry.integrations for handler in each.handlers)
    names = {kind.name for kind in kinds}
    named = [(at.text(), at) for at in obj["spec", "match", "kinds"].each()]
    for word, at in (*named, *obj["spec", "operators"].entries().items()):
        if word not in names and word not in map(repr, kinds):
            message = f"gangkeeper reviews no kind {quoted(word)}"
            yield Problem(at, message, suggestion(word, names), word)


def unknown_levels(
    obj: Field, others: Iterable[Stored], registry: Registry, cluster: Lookups
) -> Iterator[Problem]:
    """For a valid policy that uses levels which the cluster or other policies must define."""
    references = level_references(obj)
    if not references or obj["spec", "topology", "levels"].each():
        return
    known = {name for each in registry.integrations for name in each.level_names(cluster)}
    for other in load_policies(others, registry.rules):
        for level in other.settings.get("topology.levels", ()):
            known.update(filter(None, (level.name, level.label)))
    if not known:
        raise Unknown("no topology levels are known to compare the policy's with")
    for word, at in references:
        if word not in known:
            hint = suggestion(word, known, "Define it under topology.levels.")
            yield Problem(at, f"there is no level {quoted(word)}", hint, word)


POLICY_UNUSABLE = Rule(
    "policy-unusable",
    "warning",
    "runs-otherwise",
    summary="A stored GangPolicy is invalid, so its last good version or its valid part is used.",
    remedy="Ask an operator to correct the policy.",
)


@check(POLICY_UNUSABLE, Subject)
def policy_unusable(subject: Subject, context: Context) -> Iterator[Problem]:
    for policy in context.policy.policies:
        if policy.fault and subject.gangs:
            message = f"a policy is not in force as written: {policy.fault}"
            yield Problem(Field(None, ("metadata",)), message, policy=policy.name)


def _read(obj: Field, context: Context) -> Subject:
    if policy_problems(obj, context.registry.rules):
        return Subject(parts=(_Written(obj),))
    return Subject(parts=(_Written(obj), SoundPolicy(obj["spec"], read_policy(obj))))


POLICY_HANDLER = Handler(
    GANG_POLICY, SpecSchema(ANYTHING), _read, scope=Scope(of_controllers="warned"), is_limited=False
)
