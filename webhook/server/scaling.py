"""The scale subresource, through which a gang could otherwise outgrow a limit.

Its request holds only a name and a number, so the job is read from the API server. If the job
changes meanwhile, the API server starts again and asks anew.
"""

from datetime import date

from webhook.cluster.state import Lookups
from webhook.contracts import Registry
from webhook.definitions.model import DefinedKind
from webhook.engine.admission import Result, validate
from webhook.engine.environment import Environment
from webhook.engine.excusing import only_limits_deny
from webhook.kube.fields import Field, Json, Path
from webhook.kube.kinds import Kind, group_and_kind, ref_of
from webhook.kube.patch import get, put
from webhook.model.request import Request
from webhook.rules.limits import LIMIT_DEVICES, LIMIT_PODS, LIMIT_RESOURCES
from webhook.structs import replace

_MOST_PATHS = 8  # Each costs a review.
_OF_SIZE = (LIMIT_PODS.id, LIMIT_RESOURCES.id, LIMIT_DEVICES.id)


def scaled_job(request: Field, registry: Registry) -> Json | None:
    """Return all that an admission request says of the job that it scales, if it scales one."""
    if (kind := _scaled_kind(request, registry)) is None:
        return None
    metadata = {"name": request["name"].text()}
    sizes = [request[each, "spec", "replicas"].integer(0) for each in ("oldObject", "object")]
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, "sizes": sizes}


def _scaled_kind(request: Field, registry: Registry) -> Kind | None:
    """A part of a job is resized by a plain update too."""
    resource, subresource = request["resource"], request.text_at("subResource")
    named = (resource.text_at("group"), resource.text_at("resource"))
    kinds = (
        [*registry.scaled_parts] if request["oldObject"] and subresource in ("", "scale") else []
    )
    if subresource == "scale":
        kinds += (k for k in registry.job_kinds if k.scale_path or isinstance(k, DefinedKind))
    return next((each for each in kinds if (each.group, each.plural) == named), None)


def _scaled_paths(kind: Kind, job: Json, size: int) -> list[Path]:
    """A GangKind does not say which count is scaled, so it is any that has the job's size now."""
    if kind.scale_path:
        return [kind.scale_path]
    paths = (path for each in kind.size_fields(Field(job)) for path in (each.path, *each.same))
    # A CRD's scale path cannot lead through a list.
    plain = (path for path in paths if all(isinstance(step, str) for step in path))
    return [path for path in plain if (get(job, path) or 0) == size][:_MOST_PATHS]


def validate_scale(request: Request, environment: Environment, today: date) -> Result:
    """Judge it as an update of the job. Only a limit denies, since an autoscaler may be asking."""
    kind = environment.registry.kinds[group_and_kind(request.object)]
    ref = ref_of(kind, request.object, request.namespace)
    before, size = request.object["sizes"]
    if resize := environment.registry.scaled_parts.get(kind):
        cluster, is_limited = (
            Lookups(environment.cluster),
            any(p.binds_pods for p in environment.policies),
        )
        jobs = resize(ref, size, cluster) if size > before and is_limited else ()
        wholes = [_on_size(request.about(new, old), environment, today) for new, old in jobs]
        worst = min(wholes, key=lambda each: each.allowed, default=Result({}, []))
        relied = worst.relied | cluster.unresolved
        return replace(worst, unresolved=worst.unresolved | relied, relied=relied)
    if (stored := environment.cluster.get(ref)) is None:
        return Result(request.object, [], unresolved=frozenset([ref]))
    results = (
        _on_limits(request.about(put(stored.obj, path, size), stored.obj), environment, today)
        for path in _scaled_paths(kind, stored.obj, before)
    )
    return min(results, key=lambda each: each.allowed, default=Result(stored.obj, []))


def _on_limits(update: Request, environment: Environment, today: date) -> Result:
    result = validate(update, environment, today)
    return replace(result, findings=only_limits_deny(result.findings, environment.registry))


def _on_size(update: Request, environment: Environment, today: date) -> Result:
    """The kept copy of a job shows its size, and too little for any other rule."""
    result = validate(update, environment, today)
    return replace(result, findings=tuple(f for f in result.findings if f.rule in _OF_SIZE))
