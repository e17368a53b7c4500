"""From stored GangPolicy objects to the policies in force."""

from collections.abc import Collection, Iterable, Mapping

from webhook.cluster.state import Stored
from webhook.kube.fields import Field, Json, Path, dotted
from webhook.kube.patch import get, put, update
from webhook.policy.model import Policy, read_policy
from webhook.policy.validation import policy_problems
from webhook.structs import replace

# How much of `spec` a fault takes with it, where that is more than the faulty key itself.
_WHOLE = dict.fromkeys(("exceptions", "validations", "defaults", "topology", "nodePools"), 3)
_WHOLE["match"] = 0


def load_policies(
    objects: Iterable[Stored], rule_ids: Collection[str], previous: Iterable[Policy] = ()
) -> tuple[Policy, ...]:
    """In order of precedence. A broken policy stays in force as far as it can, with its `fault`."""
    last_good = {policy.name: policy for policy in previous}
    policies = (_load(stored, rule_ids, last_good) for stored in objects)
    return tuple(sorted(policies, key=lambda policy: (-policy.priority, policy.name)))


def _load(stored: Stored, rule_ids: Collection[str], last_good: Mapping[str, Policy]) -> Policy:
    problems = policy_problems(stored.field, rule_ids)
    if not problems:
        return read_policy(stored.field)
    fault = f"{dotted(problems[0].at.path)}: {problems[0].message}"
    if stored.ref.name in last_good:
        return replace(last_good[stored.ref.name], fault=fault)
    usable = stored.obj
    while problems:
        smaller = _without(usable, problems[0].at.path)
        if smaller is None or smaller == usable:
            return read_policy(Field({"metadata": {"name": stored.ref.name}}), fault)
        usable = smaller
        problems = policy_problems(Field(usable), rule_ids)
    return read_policy(Field(usable), fault)


def _without(obj: Json, path: Path) -> Json | None:
    """Drop a faulty key. None where that would make the policy cover more than was meant."""
    if len(path) < 2 or path[0] != "spec":
        return None
    # Without one of several names, `match` covers less than was meant, and nothing more.
    is_one_name = path[1] == "match" and len(path) == 4 and len(get(obj, path[:3])) > 1
    if not (is_one_name and isinstance(path[3], int)):
        path = path[: _WHOLE.get(str(path[1]), len(path))]
    if not path:
        return None
    siblings = get(obj, path[:-1])
    if isinstance(siblings, list):
        rest: Json = put(obj, path[:-1], [v for i, v in enumerate(siblings) if i != path[-1]])
        return rest
    return update(obj, path[:-1], {str(path[-1]): None})
