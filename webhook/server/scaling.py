"""The scale subresource, through which a gang could otherwise outgrow a limit.

Its request holds only a name and a number, so the job is read from the API server. If the job
changes meanwhile, the API server starts again and asks anew.
"""

from datetime import date

from webhook.engine.admission import Result, validate
from webhook.engine.environment import Environment
from webhook.engine.judging import in_order
from webhook.kube.fields import Field, Json
from webhook.kube.kinds import group_and_kind, ref_of
from webhook.kube.patch import get, put
from webhook.model.request import Request
from webhook.registry import BUILT_IN
from webhook.structs import replace

_SCALED_KINDS = {kind.resource: kind for kind in BUILT_IN.kinds.values() if kind.scale_path}


def scaled_job(request: Field) -> Json | None:
    """Return all that an admission request says of the job that it scales, if it scales one."""
    if request.text_at("subResource") != "scale":
        return None
    resource = request["resource"]
    kind = _SCALED_KINDS.get(f"{resource['resource'].text()}.{resource['group'].text()}")
    if kind is None:
        return None
    metadata = {"name": request["name"].text()}
    job = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata}
    scaled: Json = put(job, kind.scale_path, request["object", "spec", "replicas"].integer(0))
    return scaled


def validate_scale(request: Request, environment: Environment, today: date) -> Result:
    """Judge it as an update of the job. Only a limit denies, since an autoscaler may be asking."""
    kind = environment.registry.kinds[group_and_kind(request.object)]
    ref = ref_of(kind, request.object, request.namespace)
    if (stored := environment.cluster.get(ref)) is None:
        return Result(request.object, [], unresolved=frozenset([ref]))
    scaled = put(stored.obj, kind.scale_path, get(request.object, kind.scale_path))
    result = validate(request.about(scaled, stored.obj), environment, today)
    rules = environment.registry.rules
    findings = (
        each if rules[each.rule].is_limit else each.as_warning() for each in result.findings
    )
    return replace(result, findings=in_order(findings))
