"""The environment that a command's STATE options describe."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress

from webhook.cli.exits import BadInput, warn
from webhook.cli.live_state import client_for, live_state
from webhook.cli.manifests import Input, InputError, Manifest, read_paths
from webhook.cli.near_misses import may_be_reviewed, meant_kind, near_miss
from webhook.cli.options import StateOptions
from webhook.cli.snapshots import Snapshot, is_header, read_header, unread_kinds
from webhook.cli.structure import duplicate_keys
from webhook.cluster.state import ClusterState, Lookups
from webhook.contracts import Registry
from webhook.definitions.schema import GANG_KIND
from webhook.definitions.validation import gang_kind_problems
from webhook.engine.environment import Environment, listed_kind, policies_in, state_of
from webhook.kube.fields import Field, Json, Malformed, Path, dotted
from webhook.kube.kinds import Kind
from webhook.model.finding import Unknown
from webhook.policy.model import Policy
from webhook.policy.schema import GANG_POLICY
from webhook.policy.validation import policy_problems
from webhook.registry import BUILT_IN, registry_in
from webhook.rules.policies import unknown_kinds, unknown_levels
from webhook.structs import Struct, replace


class Loaded(Struct, frozen=True):
    environment: Environment
    snapshots: list[Snapshot]
    objects: list[Json]  # All that the files hold, whatever their kind.


def load_environment(
    options: StateOptions, namespace: str, also: tuple[Kind, ...] = ()
) -> Environment:
    return load_state(options, namespace, also, [namespace]).environment


def load_state(
    options: StateOptions,
    namespace: str,
    also: tuple[Kind, ...] = (),
    namespaces: Collection[str] = (),
) -> Loaded:
    """`also` are kinds to read from a live cluster beside those that the webhook keeps.

    `namespaces` are all that the command is about, for a user who may not read the others.
    """
    written, snapshots, objects = _policy_files(options), [], []
    stated = policies_in(written[1]) if written else None
    # A GangKind may lie beside the policies that name its kind.
    gang_kinds = (
        {r: each.obj for r, each in written[1][GANG_KIND].objects.items()} if written else {}
    )
    if options.live:
        reviewed = list(filter(may_be_reviewed, also))
        state = live_state(
            options.target,
            also,
            crds_of=reviewed,
            namespaces=namespaces,
            policies=stated,
            gang_kinds=gang_kinds,
        )
    else:
        found, state = _read(
            options.cluster, namespace, gang_kinds.values(), check_policies=not options.policy
        )
        _refuse_empty(found)
        objects, registry = [manifest.obj for manifest in found.manifests], registry_in(state)
        if not options.policy:
            _refuse_unknown_kinds(found, registry)
        snapshots = [_snapshot(each) for each in found.manifests if is_header(each.obj)]
        unread = {kind for obj in objects if is_header(obj) for kind in unread_kinds(obj, registry)}
        listed = {listed_kind(obj, registry) for obj in found.lists}  # Another file may have it.
        state = state.knowing(unread - listed, complete=False)
        if options.cluster and not state.collections:
            warn(f"--cluster {', '.join(options.cluster)} has nothing that the rules read")
    if written:
        _refuse_unknown_kinds(written[0], registry_in(state))
        _refuse_unknown_levels(*written, state)
    elif state.is_unread(GANG_POLICY):
        warn("the GangPolicies could not be read, so the cluster may refuse what passes here")
    if state.is_unread(GANG_KIND):
        warn("the GangKinds could not be read, so the kinds that they describe are passed over")
    policies = policies_in(state) if stated is None else stated
    environment = Environment(state, policies, options.settings, registry=registry_in(state))
    return Loaded(environment, snapshots, objects)


def _refuse_empty(found: Input) -> None:
    """A failed `snapshot > FILE` leaves such a file, and with no policies every job would pass."""
    cause = "it holds no Kubernetes object, so it cannot be the cluster's state"
    if found.empty:
        raise BadInput(*(f"--cluster {path}: {cause}" for path in found.empty))


def require_policies(state: ClusterState, options: StateOptions | None = None) -> None:
    """This is for a command whose result would mislead without them."""
    if state.is_unread(GANG_POLICY) and not (options and options.policy):
        raise BadInput(f"cannot read the cluster: may not list {GANG_POLICY.resource}")


@contextmanager
def sound_state() -> Iterator[None]:
    """The questions read fields of the state that no review does, and nothing has checked those."""
    try:
        yield
    except Malformed as error:
        where = error.at.origin or "an object of the state"
        raise BadInput(f"in {where}, {dotted(error.at.path)} {error}") from None


def namespace_for(given: str | None, options: StateOptions) -> str:
    return given or (client_for(options.target).namespace if options.live else "default")


def _snapshot(header: Manifest) -> Snapshot:
    try:
        return read_header(header.obj, header.file)
    except ValueError as error:
        raise BadInput(InputError(header.file, header.line, str(error))) from None


def stated_policies(options: StateOptions) -> tuple[Policy, ...] | None:
    if not (written := _policy_files(options)):
        return None
    _refuse_unknown_kinds(written[0], registry_in(written[1]))
    return policies_in(written[1])


def _policy_files(options: StateOptions) -> tuple[Input, ClusterState] | None:
    if not options.policy:
        return None
    found, state = _read(options.policy, check_policies=True)
    if not state[GANG_POLICY].complete:
        raise BadInput(f"--policy {', '.join(options.policy)}: there is no GangPolicy in it")
    return found, state


def _policies_among(found: Input) -> Iterator[Manifest]:
    return (each for each in found.manifests if BUILT_IN.kind_of(each.obj) is GANG_POLICY)


def _refuse_unknown_kinds(found: Input, registry: Registry) -> None:
    errors = [
        _error(manifest, problem.at.path, problem.message, problem.hint)
        for manifest in _policies_among(found)
        for problem in unknown_kinds(Field(manifest.obj), registry)
    ]
    if errors:
        raise BadInput(*errors)


def _refuse_unknown_levels(found: Input, policies: ClusterState, cluster: ClusterState) -> None:
    """The cluster would not have admitted such a policy."""
    stored = policies[GANG_POLICY].objects.values()
    errors = []
    for manifest in _policies_among(found):
        with suppress(Unknown):
            for problem in unknown_levels(Field(manifest.obj), stored, BUILT_IN, Lookups(cluster)):
                errors.append(_error(manifest, problem.at.path, problem.message, problem.hint))
    if errors:
        raise BadInput(*errors)


def _error(manifest: Manifest, path: Path, message: str, hint: str) -> InputError:
    return InputError(manifest.file, manifest.line_of(path), f"{dotted(path)}: {message}. {hint}")


def _read(
    paths: tuple[str, ...],
    namespace: str = "default",
    more: Iterable[Json] = (),
    *,
    check_policies: bool,
) -> tuple[Input, ClusterState]:
    """Half a state, or a policy that is not in force, would make a verdict worthless."""
    found = read_paths(paths)
    state = state_of([*(each.obj for each in found.manifests), *found.lists, *more], namespace)
    errors = list(found.errors)
    for manifest in found.manifests:
        errors += (_error(manifest, *fault) for fault in _faults(manifest, state, check_policies))
    if errors:
        raise BadInput(*errors)
    return found, state


def _faults(
    manifest: Manifest, state: ClusterState, check_policies: bool
) -> Iterator[tuple[Path, str, str]]:
    obj, registry = manifest.obj, registry_in(state)
    kind = registry.kind_of(obj)
    problems = []
    if meant := meant_kind(obj, registry):
        problems.append(near_miss(obj, meant))
    elif kind is GANG_POLICY and check_policies:
        is_served = obj["apiVersion"] == kind.api_version
        problems += (
            policy_problems(Field(obj), BUILT_IN.rules) if is_served else [near_miss(obj, kind)]
        )
    elif kind is GANG_KIND:
        problems += gang_kind_problems(Field(obj), registry.kinds.values(), state[GANG_KIND])
    yield from ((each.at.path, each.message, each.hint) for each in problems)
    for each in duplicate_keys(manifest) if kind else ():
        if each.severity == "error":
            yield each.path, each.message, each.hint


def with_stated_policies(environment: Environment, options: StateOptions) -> Environment:
    """Put the objects of --policy in place of the state's, for a command that edits them."""
    if not (written := _policy_files(options)):
        return environment
    collections = {**environment.cluster.collections, GANG_POLICY: written[1][GANG_POLICY]}
    return replace(environment, cluster=ClusterState(collections))
