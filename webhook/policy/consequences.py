"""Rules report facts. This decides what follows from them."""

from collections.abc import Iterator

from webhook.model.finding import Severity
from webhook.model.wording import quoted
from webhook.policy.matching import Coverage, Setting
from webhook.structs import Struct


class Consequence(Struct, frozen=True):
    severity: Severity
    policy: str = ""  # The one that made it so.
    audited: bool = False
    waived_for: str = ""  # An exception's reason.


def of_limit(
    rule: str, policy_name: str, coverage: Coverage, validation: str = ""
) -> Consequence | None:
    """Only the policy that sets a limit can soften it, since the limits of all policies apply.

    It can name one of its validations wherever it can name a rule.
    """
    policy = next(policy for policy in coverage.policies if policy.name == policy_name)
    severity = policy.settings.get(f"rules.{rule}", "error")
    severity = policy.settings.get(f"rules.{validation}", severity)
    if severity == "ignore":
        return None
    if reason := _waived(rule, policy_name, coverage) or _waived(validation, policy_name, coverage):
        return Consequence("info", policy_name, waived_for=reason)
    return _in_mode(Consequence(severity, policy_name), Setting(policy.mode, policy_name))


def is_enforced(rule: str, policy_name: str, coverage: Coverage, validation: str = "") -> bool:
    """Return whether a job is denied for breaking this limit."""
    outcome = of_limit(rule, policy_name, coverage, validation)
    return outcome is not None and outcome.severity == "error"


def of_builtin(
    rule: str, default: Severity, behind: str, raised_by: str, coverage: Coverage
) -> Consequence | None:
    """`behind` is the policy that the fault comes from, if any. `raised_by` is the setting,
    such as fixedCapacity, that makes this rule an error."""
    if not coverage.policies:
        return Consequence(default, behind)
    for policy, waiver in coverage.waivers:
        # Users choose their labels, sizes and queues, so none may buy a way round a built-in rule.
        if rule in waiver.rules and not policy.is_chosen_by_users:
            return Consequence("info", policy.name, waived_for=waiver.reason)

    chosen = Setting(default, behind)
    for key in (raised_by, f"rules.{rule}"):
        chosen = next(_claims(key, rule, default, coverage), chosen)
    if chosen.value == "ignore":
        return None
    return _in_mode(
        Consequence(chosen.value, chosen.policy), coverage.setting("builtinMode", "enforce")
    )


def _claims(key: str, rule: str, default: Severity, coverage: Coverage) -> Iterator[Setting]:
    """The severities that policies ask for. An exception takes out only its own policy's."""
    for policy in coverage.policies:
        value = policy.settings.get(key)
        if value is False:
            return
        severity = "error" if value is True else value
        is_stricter = severity == "error" or (severity, default) == ("warning", "info")
        if severity and not (is_stricter and _waived(rule, policy.name, coverage)):
            yield Setting(severity, policy.name)


def _waived(rule: str, policy_name: str, coverage: Coverage) -> str:
    for policy, waiver in coverage.waivers:
        if policy.name == policy_name and (not waiver.rules or rule in waiver.rules):
            return waiver.reason
    return ""


def _in_mode(consequence: Consequence, mode: Setting) -> Consequence:
    if consequence.severity != "error" or mode.value == "enforce":
        return consequence
    policy = consequence.policy or mode.policy
    if mode.value == "warn":
        return Consequence("warning", policy)
    return Consequence("info", policy, audited=True)


def expiry_note(rule: str, is_limit: bool, policy_name: str, coverage: Coverage) -> str:
    """Return a sentence for a denial that an expired exception used to waive, or nothing."""
    for policy, waiver in coverage.expired:
        is_own = policy.name == policy_name
        could_waive = is_own or not (is_limit or policy.is_chosen_by_users)
        if could_waive and (rule in waiver.rules if waiver.rules else is_own):
            return f" The exception {quoted(waiver.reason)} expired on {waiver.expires}."
    return ""
