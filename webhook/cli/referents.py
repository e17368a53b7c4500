"""Claims and groups among the manifests, which a job that is already stored may name."""

from collections.abc import Iterable, Iterator, Sequence

from webhook.cli.checking import Checked, today
from webhook.cli.manifests import Manifest
from webhook.cluster.registrations import is_excluded
from webhook.engine.admission import Result
from webhook.engine.environment import Environment, context_of
from webhook.engine.referents import held_against_jobs
from webhook.kube.kinds import Ref, ref_of
from webhook.model.request import Request
from webhook.rules.referents import binding_policies
from webhook.structs import replace


def _known(
    manifests: Iterable[Manifest], namespace: str, environment: Environment
) -> Iterator[tuple[Manifest, Ref]]:
    for manifest in manifests:
        if kind := environment.registry.kind_of(manifest.obj):
            yield manifest, ref_of(kind, manifest.obj, namespace)


def needs_jobs(manifests: Iterable[Manifest], sender: Request, environment: Environment) -> bool:
    """Return whether a verdict on one of the manifests can depend on the cluster's jobs."""
    context = context_of(sender, environment, today())
    known = _known(manifests, sender.namespace, environment)
    places = {(ref.kind, ref.namespace) for _, ref in known if ref.kind.is_referent}
    return any(binding_policies(kind, namespace, context) for kind, namespace in places)


def with_stored_jobs(
    checked: list[Checked],
    manifests: Sequence[Manifest],
    sender: Request,
    before: Environment,
    applied: Environment,
) -> list[Checked]:
    """A claim gets a result only under a limit, since no other rule reviews it."""
    if not needs_jobs(manifests, sender, before):
        return checked
    known = list(_known(manifests, sender.namespace, applied))
    # A new job among the manifests has been judged with the new claims and groups.
    jobs = (ref for _, ref in known if ref.kind in applied.registry.job_kinds)
    new = {ref: None for ref in jobs if not before.cluster.get(ref)}
    others = applied.with_cluster(applied.cluster.with_objects(new))
    results = {id(each.manifest): each for each in checked}
    for manifest, ref in known:
        if ref.kind.is_referent and not is_excluded(ref.namespace, before.cluster):
            old = before.cluster.get(ref)
            own = results.get(id(manifest)) or Checked(manifest, ref, Result(manifest.obj, []))
            request = sender.about(manifest.obj, old.obj if old else None)
            result = held_against_jobs(own.result, request, others, today())
            results[id(manifest)] = replace(own, result=result)
    return [results[id(each)] for each in manifests if id(each) in results]
