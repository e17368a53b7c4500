"""Which policies cover an object, and what they say together."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date
from fnmatch import fnmatchcase
from typing import Any

from webhook.cluster.core import NAMESPACE, NAMESPACE_NAME, namespace_labels
from webhook.cluster.state import Lookups
from webhook.kube.fields import EMPTY, Field
from webhook.kube.kinds import eventual_name, group_and_kind
from webhook.kube.selectors import matches
from webhook.model.request import Request
from webhook.policy.model import Policy, PolicyLevel, Waiver
from webhook.structs import Struct, replace


class Setting(Struct, frozen=True):
    value: Any
    policy: str = ""  # Empty for the built-in value.


class Coverage(Struct, frozen=True):
    """The policies that cover one object, in order of precedence."""

    policies: tuple[Policy, ...] = ()
    undecided: tuple[Policy, ...] = ()  # They select by namespace labels, which are not known.
    waivers: tuple[tuple[Policy, Waiver], ...] = ()
    settings: Mapping[str, Setting] = EMPTY
    expired: tuple[tuple[Policy, Waiver], ...] = ()  # These would apply but for their date.
    # These match by a queue that cannot be told. Their limits hold, but they write nothing.
    presumed: frozenset[str] = frozenset()

    def setting(self, key: str, default: Any = None) -> Setting:
        return self.settings.get(key) or Setting(default)

    def value(self, key: str, default: Any = None) -> Any:
        return self.settings[key].value if key in self.settings else default

    @property
    def mutates(self) -> bool:
        return bool(self.value("mutate", True))

    @property
    def has_limits(self) -> bool:
        return any(each.limits.are_set for each in self.policies)

    @property
    def default_queue(self) -> str:
        return str(self.value("defaults.queue", ""))

    @property
    def levels(self) -> tuple[PolicyLevel, ...]:
        """Widest first."""
        return tuple(self.value("topology.levels", ()))

    def narrowed(
        self, is_kept: Callable[[Policy], bool], presumed: frozenset[str] = frozenset()
    ) -> "Coverage":
        policies = tuple(filter(is_kept, self.policies))
        return Coverage(
            policies,
            tuple(filter(is_kept, self.undecided)),
            tuple(each for each in self.waivers if each[0] in policies),
            _settings_of([each for each in policies if each.name not in presumed]),
            tuple(each for each in self.expired if each[0] in policies),
            presumed,
        )


UNCOVERED = Coverage()


def coverage_of(
    obj: Field,
    namespace: str,
    policies: Sequence[Policy],
    cluster: Lookups,
    today: date,
    request: Request,
) -> Coverage:
    """It includes the policies that ask for a size or a queue, until the gang has been read."""
    if not policies:
        return UNCOVERED
    labels = obj["metadata", "labels"].strings()
    covering, undecided, kind = [], [], group_and_kind(obj.value)
    for policy in (each for each in policies if each.covers_kind(*kind)):
        if _any_match(namespace, policy.namespaces) and matches(policy.object_selector, labels):
            selected = _selects_namespace(policy, namespace, cluster)
            if selected:
                covering.append(policy)
            elif selected is None:
                undecided.append(policy)
    coverage = coverage_by(covering, obj, namespace, today, request)
    return replace(coverage, undecided=tuple(undecided)) if undecided else coverage


def coverage_by(
    covering: Sequence[Policy], obj: Field, namespace: str, today: date, request: Request
) -> Coverage:
    waivers = list(_waivers(covering, namespace, eventual_name(obj), request))
    expired = [each for each in waivers if (each[1].expires or today) < today]
    current = [each for each in waivers if each not in expired]
    return Coverage(tuple(covering), (), tuple(current), _settings_of(covering), tuple(expired))


def may_cover(policy: Policy, namespace: str, cluster: Lookups) -> bool:
    """Return whether the policy can cover some object of the namespace."""
    is_named = _any_match(namespace, policy.namespaces)
    return is_named and _selects_namespace(policy, namespace, cluster) is not False


def _settings_of(policies: Sequence[Policy]) -> dict[str, Setting]:
    return {
        key: Setting(value, policy.name)
        for policy in reversed(policies)
        for key, value in policy.settings.items()
    }


def _any_match(name: str, patterns: tuple[str, ...]) -> bool:
    """With no patterns, all match. A cluster-scoped object's empty namespace matches none."""
    return not patterns or (bool(name) and any(fnmatchcase(name, each) for each in patterns))


def _selects_namespace(policy: Policy, namespace: str, cluster: Lookups) -> bool | None:
    selector = policy.namespace_selector
    if not selector or not namespace:
        return not selector
    found = None
    if any(requirement.key != NAMESPACE_NAME for requirement in selector):
        found = cluster.find(NAMESPACE, namespace)
        if not (found or cluster[NAMESPACE].complete):
            return None
    return matches(selector, namespace_labels(namespace, found))


def _waivers(
    policies: Sequence[Policy], namespace: str, name: str, request: Request
) -> Iterator[tuple[Policy, Waiver]]:
    for policy in policies:
        for waiver in policy.waivers:
            if is_for_object(waiver, namespace, name) and _is_for_user(waiver, request):
                yield policy, waiver


def is_for_object(waiver: Waiver, namespace: str, name: str) -> bool:
    return _any_match(namespace, waiver.namespaces) and _any_match(name, waiver.names)


def _is_for_user(waiver: Waiver, request: Request) -> bool:
    """An empty list names nobody, so that taking out the last user does not exempt everyone."""
    if waiver.users is None and waiver.groups is None:
        return True
    asked = ((waiver.users, (request.user,)), (waiver.groups, request.groups))
    return any(
        _any_match(name, patterns) for patterns, names in asked if patterns for name in names
    )
