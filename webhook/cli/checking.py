"""Reviewing a set of manifests as `kubectl apply` would have them reviewed."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cache, partial

from webhook.cli.exits import BadInput
from webhook.cli.manifests import Manifest
from webhook.cli.near_misses import meant_kind
from webhook.cli.processes import spread
from webhook.cli.progress import with_progress
from webhook.cli.structure import Schemas, check_structure, duplicate_keys, mistyped, schemas_of
from webhook.cluster.config_maps import CONFIG_MAP
from webhook.cluster.core import NAMESPACE, NODE
from webhook.cluster.registrations import is_excluded
from webhook.contracts import Registry, Subject
from webhook.definitions.schema import GANG_KIND, OWN_KINDS
from webhook.definitions.validation import gang_kind_problems
from webhook.engine.admission import Result, mutate, review, validate
from webhook.engine.environment import Environment, context_of
from webhook.engine.judging import in_order
from webhook.kube.fields import Field, Json, Malformed, dotted
from webhook.kube.kinds import Kind, Ref, ref_of
from webhook.kube.patch import get, update
from webhook.model.finding import Finding
from webhook.model.request import OFFLINE_UID, Request
from webhook.model.wording import printable
from webhook.rules.values import STRUCTURE_INVALID
from webhook.structs import Struct, replace

_LABELS = ("metadata", "labels")


class Checked(Struct, frozen=True):
    manifest: Manifest
    ref: Ref
    result: Result
    change: str = ""  # For `impact`: what becomes of it, and the changed object that is the cause.
    cause: str = ""
    summary: tuple[str, ...] = ()  # What a report says of the subject, once that is let go.

    @property
    def name(self) -> str:
        return self.ref.name or str(get(self.manifest.obj, ("metadata", "generateName")) or "")

    @property
    def title(self) -> str:
        return printable(str(replace(self.ref, name=self.name)))


class _Item(Struct, frozen=True):
    position: int  # Among the manifests.
    ref: Ref
    is_mistyped: bool  # Its kind is only the one that was probably meant.


def no_summary(_: Checked) -> Iterable[str]:
    return ()


def today() -> date:
    return datetime.now(UTC).date()


def check_manifests(
    manifests: Sequence[Manifest],
    environment: Environment,
    namespace: str,
    user: str,
    *,
    groups: tuple[str, ...] = (),
    as_new: bool = False,
    day: date | None = None,
    summarise: Callable[[Checked], Iterable[str]] | None = None,
) -> tuple[list[Checked], Environment]:
    """The results in the order given, and the environment with the manifests applied.

    Files are not always in dependency order, so what others refer to is reviewed first. With
    `as_new`, an object that the state has too is reviewed as a CREATE all the same. With
    `summarise`, a result keeps a summary and no subject, so that other processes can make it.
    """
    environment = _with_new_kinds(manifests, environment)
    before, on, registry = environment.cluster, day or today(), environment.registry
    reviewed = {handler.kind for handler in registry.handlers.values()}
    # The state decides, so that a change cannot exempt itself.
    excluded = cache(partial(is_excluded, state=before))

    def check(
        environment: Environment, schemas: Mapping[Kind, Schemas], item: _Item
    ) -> tuple[Result, tuple[str, ...]]:
        manifest, ref = manifests[item.position], item.ref
        obj, old = manifest.obj, None if as_new else before.get(ref)
        if ref.kind in schemas:
            uid = "" if ref.name else _uid(item.position, obj)
            request = Request(obj, old.obj if old else None, namespace, user, groups, uid)
            is_unseen = excluded(ref.namespace)
            result = _admit(manifest, is_unseen, request, schemas[ref.kind], environment, on)
        else:
            result = Result(obj, [], (mistyped(obj, ref.kind),))
        if summarise is None:
            return result, ()
        return replace(result, subject=Subject()), tuple(summarise(Checked(manifest, ref, result)))

    # A job may name a PodGroup that is beside it, and that is reviewed after it.
    kinds_of = ((registry.kind_of(each.obj), each.obj) for each in manifests)
    named = {ref_of(k, obj, namespace): obj for k, obj in kinds_of if k and k.is_looked_up}
    environment = replace(environment, cluster=before.with_objects(named))
    checked: dict[int, Checked] = {}
    for batch in _in_dependency_order(manifests, namespace, registry):
        kinds = {each.ref.kind for each in batch}
        schemas = {kind: _schemas(kind, environment) for kind in kinds if kind in reviewed}
        judged = [each for each in batch if each.ref.kind in schemas or each.is_mistyped]
        results = (spread if summarise else map)(partial(check, environment, schemas), judged)
        shown = with_progress(results, "Checking", len(judged))
        for item, (result, summary) in zip(judged, shown, strict=True):
            checked[item.position] = Checked(
                manifests[item.position], item.ref, result, summary=summary
            )
        applied: dict[Ref, Json] = {}
        for item in batch:
            # A policy is judged but not applied, so that a change cannot exempt itself.
            position, ref, is_mistyped = item.position, item.ref, item.is_mistyped
            if ref.name and ref.kind not in OWN_KINDS and not is_mistyped:
                done, old = checked.get(position), before.get(ref)
                obj = done.result.object if done else manifests[position].obj
                applied[ref] = applied_over(old.obj, obj, ref.kind) if old else obj
        environment = replace(environment, cluster=environment.cluster.with_objects(applied))
    return [checked[position] for position in sorted(checked)], environment


def _with_new_kinds(manifests: Sequence[Manifest], environment: Environment) -> Environment:
    """A GangKind for a kind that is not reviewed yet lifts no limit, so it is applied at once."""
    registry, stored = environment.registry, environment.cluster[GANG_KIND]
    written = (each.obj for each in manifests if registry.kind_of(each.obj) is GANG_KIND)
    new = {
        ref: obj
        for obj in written
        if (ref := ref_of(GANG_KIND, obj)) not in stored.objects
        and not gang_kind_problems(Field(obj), registry.kinds.values(), stored)
    }
    return environment.with_cluster(environment.cluster.with_objects(new))


def _uid(index: int, obj: Json) -> str:
    """It tells objects without a name apart, and is the same in every run."""
    from hashlib import sha256  # Few objects have no name, and OpenSSL is slow to load.

    return OFFLINE_UID + sha256(ascii((index, obj)).encode()).hexdigest()


def _schemas(kind: Kind, environment: Environment) -> Schemas:
    try:
        return schemas_of(kind, environment)
    except Malformed as error:
        raise BadInput(f"{error.at.origin}: {dotted(error.at.path)} {error}") from None


def _admit(
    manifest: Manifest,
    is_unseen: bool,
    request: Request,
    schemas: Schemas,
    environment: Environment,
    day: date,
) -> Result:
    obj = request.object
    if (schema := schemas.of(obj)) is None:
        return Result(obj, [], (mistyped(obj, schemas.kind, list(schemas.by_version)),))
    try:
        received, faults = check_structure(request, schema)
    except Exception as error:  # A CRD from a file was never validated, and can break anything.
        if schema.is_ours:
            raise
        raise BadInput(f"the CRD {schemas.kind.resource} has an invalid schema: {error}") from None
    with suppress(Malformed):  # The review says what is wrong with it.
        received = _as_labelled(request.about(received, request.old_object), environment, day)
    if is_unseen:
        result = Result(obj, [])
    elif received is obj or received == obj:
        result = review(request, environment, day)
    else:  # The verdict rests on others' defaults, but they are not ours to put in the patch.
        ours = mutate(request, environment, day)
        judge = validate if ours.is_passed_over else review  # A mutator is not called late.
        result = judge(request.about(received, request.old_object), environment, day)
        result = replace(result, object=ours.object, patch=ours.patch)
    faults += duplicate_keys(manifest)
    return replace(result, findings=_together(faults, result.findings)) if faults else result


def _as_labelled(request: Request, environment: Environment, day: date) -> Json:
    """Return the object as the schedulers' own webhooks hand it on."""
    obj, kind = request.object, environment.registry.kind_of(request.object)
    stored = {ref.name for ref in environment.cluster[CONFIG_MAP].objects}
    for pair in environment.registry.pairs_by_kind.get(kind, ()) if kind and stored else ():
        scheduler, config_maps = pair.scheduler, pair.scheduler.config_maps
        is_unqueued = scheduler.queue_label and not get(obj, (*_LABELS, scheduler.queue_label))
        if not (is_unqueued and config_maps and stored.intersection(config_maps.names)):
            continue
        labels = scheduler.default_labels(Field(obj), context_of(request, environment, day))
        if old := request.old_object:  # An update adds none, and `kubectl apply` keeps them.
            labels = {k: v for k, v in labels.items() if get(old, (*_LABELS, k)) == v}
        obj = update(obj, _LABELS, labels)
    return obj


def _together(faults: list[Finding], findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """One error is enough for a field: a rule's, else the schema's, which has the better hint."""
    structural = {fault.path for fault in faults if fault.rule == STRUCTURE_INVALID.id}
    kept = [f for f in findings if f.rule != STRUCTURE_INVALID.id or f.path not in structural]
    refused = {finding.path for finding in kept if finding.severity == "error"}
    new = (f for f in faults if f.rule != STRUCTURE_INVALID.id or f.path not in refused)
    return in_order((*new, *kept))


def _in_dependency_order(
    manifests: Sequence[Manifest], namespace: str, registry: Registry
) -> Iterator[list[_Item]]:
    orders = {handler.kind: handler.order for handler in registry.handlers.values()}
    batches: dict[int, list[_Item]] = {}
    for position, manifest in enumerate(manifests):
        named = registry.kind_of(manifest.obj)
        if kind := named or meant_kind(manifest.obj, registry):
            item = _Item(position, ref_of(kind, manifest.obj, namespace), named is None)
            batches.setdefault(orders.get(kind, -1), []).append(item)
    return (batches[order] for order in sorted(batches))


def applied_over(stored: Json, obj: Json, kind: Kind) -> Json:
    """Applying a manifest changes neither an object's uid nor its status."""
    kept = update(obj, ("metadata",), {"uid": get(stored, ("metadata", "uid"))})
    if kind is NAMESPACE:  # Charts restate theirs bare, and operators' labels choose its policies.
        for path in (("metadata", "labels"), ("metadata", "annotations")):
            theirs, ours = get(stored, path), get(obj, path) or {}
            if isinstance(theirs, dict) and isinstance(ours, dict):
                kept = update(kept, path, theirs | ours)
    if kind is NODE and get(obj, ("status", "allocatable")):  # A file about a node states its size.
        return kept
    return {**kept, "status": stored["status"]} if "status" in stored else kept
