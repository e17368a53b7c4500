"""Reading `queues.yaml`, and refusing what YuniKorn refuses."""

from collections.abc import Iterator, Mapping

from webhook.kube.fields import Field
from webhook.kube.resources import Resources
from webhook.model.wording import quoted
from webhook.schedulers.yunikorn.config import (
    PREEMPTION_POLICY,
    PRIORITY_OFFSET,
    PRIORITY_POLICY,
    QUEUE_NAME,
    ROOT,
    VCORE,
    Config,
    PlacementRule,
    QueueConfig,
    Terms,
    in_force,
)
from webhook.schedulers.yunikorn.config_checks import check_filter, check_fixed_path, check_tree
from webhook.schedulers.yunikorn.config_values import amounts, count, flag, only, refusal
from webhook.schedulers.yunikorn.documents import InvalidConfig, first_document

_PARTITION_KEYS = ("name", "queues", "placementrules", "limits", "preemption")
_TERMS_KEYS = ("resources", "properties", "maxapplications")
_QUEUE_KEYS = ("name", "parent", "queues", "submitacl", "adminacl", "limits", "childtemplate")
_ABOVE_ROOT = QueueConfig("", admits=False)
# With no queues.yaml, each namespace gets a queue, whatever its pods ask for.
_BUILT_IN = Config(
    {ROOT: QueueConfig(ROOT, is_parent=True, admits=True)},
    (PlacementRule("tag", "namespace", creates=True),),
)


def read_config(text: str) -> Config:
    """Raises `InvalidConfig` or `Malformed`."""
    if not text:
        return _BUILT_IN
    partitions: dict[str, Config] = {}
    for at in only(Field(first_document(text)), "partitions", "checksum")["partitions"].each():
        name = at["name"].text().lower() or "default"
        if name in partitions:
            raise refusal(at["name"], "is that of another partition")
        partitions[name] = _read_partition(at)
    if "default" not in partitions:
        raise InvalidConfig("it has no default partition")
    return partitions["default"]


def _read_partition(at: Field) -> Config:
    only(at, *_PARTITION_KEYS, "nodesortpolicy", "usergroupresolver")
    only(at["usergroupresolver"], "type")
    sorting = only(at["nodesortpolicy"], "type", "resourceweights")["type"]
    if sorting.text() not in ("", "fair", "binpacking"):
        raise refusal(sorting, "must be fair or binpacking")
    root = _root_of(at)
    limited = Field(
        {**root.mapping(), "limits": at["limits"].value or root["limits"].value}, root.path
    )
    queues = {queue.name: queue for queue in _read_queues(limited, _ABOVE_ROOT)}
    check_tree(root, at["limits"])
    rules = tuple(_read_rule(each) for each in at["placementrules"].each())
    for each in at["placementrules"].each():
        check_fixed_path(each, root)
    preemption = only(at["preemption"], "enabled", "quotapreemptionenabled")
    return Config(
        queues,
        rules or (PlacementRule("provided"),),
        flag(preemption["enabled"], default=True),
        flag(preemption["quotapreemptionenabled"]),
    )


def _root_of(partition: Field) -> Field:
    """The root may be left out, and is a parent whatever it says."""
    top = partition["queues"]
    if not top:
        raise refusal(top, "is missing")
    written = top.each()
    if len(written) != 1 or written[0]["name"].text().lower() != ROOT:
        return Field({"name": ROOT, "parent": "true", "queues": top.value}, partition.path)
    root = written[0]
    if root["resources", "max"] or root["resources", "guaranteed"]:
        raise refusal(root["resources"], "cannot be set on the root queue")
    return Field({**root.mapping(), "parent": "true"}, root.path)


def _read_queues(at: Field, parent: QueueConfig) -> Iterator[QueueConfig]:
    only(at, *_QUEUE_KEYS, *_TERMS_KEYS)
    name, children = at["name"].text(), at["queues"].each()
    if not QUEUE_NAME.fullmatch(name):
        raise refusal(at["name"], f"is {quoted(name)}, which is not a queue name")
    if len({child["name"].text().lower() for child in children}) < len(children):
        raise refusal(at["queues"], "has two queues of one name")
    template = only(at["childtemplate"], *_TERMS_KEYS)
    verdicts = {parent.admits, _admits(at["submitacl"]), _admits(at["adminacl"])}
    queue = QueueConfig(
        f"{parent.name}.{name.lower()}".removeprefix("."),
        _read_terms(at, _inherited(parent.terms.properties)),
        is_parent=flag(at["parent"]) or bool(children),
        admits=True if True in verdicts else None if None in verdicts else False,
        template=_read_terms(template, {}) if _has_terms(template) else parent.template,
        user_limits=_read_limits(at, "users"),
        group_limits=_read_limits(at, "groups"),
    )
    yield queue
    for child in children:
        yield from _read_queues(child, queue)


def _read_limits(queue: Field, whom: str) -> dict[str, Resources]:
    limits: dict[str, Resources] = {}
    for at in queue["limits"].each():
        most = {name: each for name, each in amounts(at["maxresources"]).items() if name != VCORE}
        limits |= dict.fromkeys(at[whom].texts(), in_force(most))
    return limits


def _read_terms(at: Field, inherited: Mapping[str, str]) -> Terms:
    resources = only(at["resources"], "max", "guaranteed")
    return Terms(
        in_force(amounts(resources["max"])),
        in_force(amounts(resources["guaranteed"])),
        {**inherited, **at["properties"].strings()},
    )


def _has_terms(template: Field) -> bool:
    resources = only(template["resources"], "max", "guaranteed")
    maps = (template["properties"], resources["max"], resources["guaranteed"])
    return bool(count(template["maxapplications"])) or any(each.mapping() for each in maps)


def _inherited(properties: Mapping[str, str]) -> dict[str, str]:
    return {
        key: value
        for key, value in properties.items()
        if key not in (PRIORITY_POLICY, PRIORITY_OFFSET)
        and (key != PREEMPTION_POLICY or value.lower() == "disabled")
    }


def _admits(acl: Field) -> bool | None:
    """An ACL is users, a space, and groups."""
    lists = acl.text().split(" ")
    if len(lists) > 2:
        raise refusal(acl, "has more than one space")
    if "*" in lists or acl.text().strip() == "*":
        return True
    return None if any(lists) else False


def _read_rule(at: Field) -> PlacementRule:
    only(at, "name", "value", "create", "parent", "filter")
    name, value = at["name"].text().lower(), at["value"].text().lower()
    if name not in ("provided", "user", "fixed", "tag"):
        raise refusal(at["name"], "must be provided, user, fixed or tag")
    if name == "tag" and not value:
        raise refusal(at["value"], "must name a tag")
    if name == "fixed" and not all(map(QUEUE_NAME.fullmatch, value.split("."))):
        raise refusal(at["value"], "must name a queue")
    if name == "fixed" and value.startswith(ROOT) and at["parent"]:
        raise refusal(at["parent"], "cannot go with a queue that starts at the root")
    who = only(at["filter"], "type", "users", "groups")
    check_filter(who)
    names_someone = who["users"].texts() or who["groups"].texts()
    return PlacementRule(
        name,
        value,
        flag(at["create"]),
        _read_rule(at["parent"]) if at["parent"] else None,
        None if names_someone else who["type"].text() != "deny",
    )
