"""The options that KubeRay's controller finds invalid. It then leaves an event, and does nothing.

Every supported release that has the field refuses it, apart from those of `newly_invalid`.
"""

import re
from collections.abc import Iterator

from webhook.cluster.releases import KUBERAY_1_6
from webhook.contracts import Context, check
from webhook.kube.fields import ABSENT, Field
from webhook.kube.pod_fields import is_abridged
from webhook.kube.refusals import LABEL_KEY, LABEL_VALUE
from webhook.model.finding import Problem
from webhook.model.wording import quoted
from webhook.model.workload import Role
from webhook.rules.structure import CONTROLLER_REFUSES
from webhook.workloads.ray.reading import Ray

_V2 = "RAY_ENABLE_AUTOSCALER_V2"
_USE_V2 = "Set autoscalerOptions.version to v2."
_TLS_VARIABLES = ("RAY_USE_TLS", "RAY_TLS_SERVER_CERT", "RAY_TLS_SERVER_KEY", "RAY_TLS_CA_CERT")
_MOST_VARIABLES = 512


def refuses(at: Field, what: str, hint: str = "Remove it.") -> Problem:
    return Problem(at, f"KubeRay refuses {what}", hint)


def below(at: Field, least: int) -> Iterator[Problem]:
    if at.integer(least) < least:
        yield refuses(at, f"{at.path[-1]} below {least}", "Raise it, or leave it out.")


def _variables(container: Field) -> dict[str, Field]:
    items = container["env"]
    is_readable = not isinstance(items.value, list) or len(items.value) <= _MOST_VARIABLES
    return {each.text_at("name"): each for each in items.each()} if is_readable else {}


def _ray_variables(role: Role) -> dict[str, Field]:
    return _variables(next(iter(role.spec["containers"].each()), ABSENT))


def _older_ray(ray: Ray, at: Field, least: tuple[int, int]) -> Iterator[Problem]:
    written = re.match(r"\s*v?([0-9]{1,9})\.([0-9]{1,9})", ray.cluster["rayVersion"].text())
    if not written or (int(written[1]), int(written[2])) < least:
        version = "{}.{}".format(*least)
        what = f"{at.path[-1]} unless rayVersion is {version} or later"
        yield refuses(at, what, "Set rayVersion to the version in the image.")


@check(CONTROLLER_REFUSES, Ray)
def options_invalid(ray: Ray, _: Context) -> Iterator[Problem]:
    for head in ray.head:
        variables = _ray_variables(head)
        for group in (head.at, *(each.at for each in ray.groups)):
            yield from _group(group)
        yield from _autoscaler(ray, variables)
        yield from _fault_tolerance(ray, variables)
        yield from _authentication(ray)
        yield from _tls(ray)
        yield from _network_policy(ray)
        if ray.cluster["historyServerOptions"] and not is_abridged(head.spec):
            yield from _collector(ray)


@check(CONTROLLER_REFUSES, Ray)
def newly_invalid(ray: Ray, context: Context) -> Iterator[Problem]:
    for problem in _taken_by_earlier_releases(ray):
        yield from KUBERAY_1_6.brings(problem, context.cluster)


def _taken_by_earlier_releases(ray: Ray) -> Iterator[Problem]:
    spec, options = ray.obj["spec"], ray.cluster["autoscalerOptions"]
    if spec["clusterSelector"].mapping() and (at := spec["backoffLimit"]).integer(0) > 0:
        yield refuses(at, "a backoffLimit beside a clusterSelector")
    if not ray.head:
        return
    variable = _ray_variables(ray.head[0]).get(_V2, ABSENT)
    if _is_on(variable) and not ray.is_autoscaled:
        yield refuses(variable, f"{_V2} without enableInTreeAutoscaling")
    yield from below(options["idleTimeoutSeconds"], 0)
    for group in (ray.head[0].at, *(each.at for each in ray.groups)):
        if at := group["rayStartParams", "labels"]:
            yield refuses(at, "labels in rayStartParams", "Use the group's labels.")
        yield from below(at := group["idleTimeoutSeconds"], 0)
        if at and not (options["version"].text() == "v2" or _is_on(variable)):
            yield refuses(at, "a group's idleTimeoutSeconds without autoscaler v2", _USE_V2)
    if ray.cluster["authOptions", "mode"].text() == "token":
        yield from _older_ray(ray, ray.cluster["authOptions"], (2, 52))


def _is_on(variable: Field) -> bool:
    return variable["value"].value in ("1", "true")


def _group(group: Field) -> Iterator[Problem]:
    parameters = group["rayStartParams"]
    if group["resources"].mapping():
        for key in ("num-cpus", "num-gpus", "memory", "resources"):
            if parameters[key].text():
                what = f"{key} in rayStartParams beside the group's resources"
                yield refuses(parameters[key], what, "State all of them under resources.")
    for key, at in group["labels"].entries().items():
        if not (LABEL_KEY.allows(key) and LABEL_VALUE.allows(at.text())):
            yield refuses(at, f"the label {quoted(key)}", "Write it as a label of Kubernetes.")


def _autoscaler(ray: Ray, variables: dict[str, Field]) -> Iterator[Problem]:
    options, variable = ray.cluster["autoscalerOptions"], variables.get(_V2, ABSENT)
    is_stated = options["version"].text() == "v2"
    if variable and options["version"] and ray.is_autoscaled:
        yield refuses(variable, f"{_V2} beside autoscalerOptions.version")
    for role in ray.cluster_roles if is_stated and ray.is_autoscaled else ():
        if (at := role.spec["restartPolicy"]).text() not in ("", "Never"):
            yield refuses(at, "a restartPolicy other than Never with the autoscaler's v2")
    for priority in (group.at["priority"] for group in ray.groups):
        if priority.integer(0):
            yield from _older_ray(ray, priority, (2, 56))
            if not (is_stated or _is_on(variable)):
                yield refuses(priority, "a group's priority without autoscaler v2", _USE_V2)


def _fault_tolerance(ray: Ray, variables: dict[str, Field]) -> Iterator[Problem]:
    options, annotations = (
        ray.cluster["gcsFaultToleranceOptions"],
        ray.obj["metadata", "annotations"],
    )
    parameters, switch = ray.head[0].at["rayStartParams"], annotations["ray.io/ft-enabled"]
    hint = "State it in gcsFaultToleranceOptions alone."
    older = {name: variables.get(name, ABSENT) for name in ("RAY_REDIS_ADDRESS", "REDIS_PASSWORD")}
    for at in (
        switch,
        annotations["ray.io/external-storage-namespace"],
        parameters["redis-password"],
    ):
        older[str(at.path[-1])] = at if at.text() else ABSENT
    if options:
        for name, at in older.items():
            if at:
                yield refuses(at, f"{name} beside gcsFaultToleranceOptions", hint)
        yield from _backend(options)
    elif (at := older["RAY_REDIS_ADDRESS"]) and switch.text().lower() != "true":
        yield refuses(at, "RAY_REDIS_ADDRESS without fault tolerance", hint)
    user = parameters["redis-username"]
    if at := user if user.text() else variables.get("REDIS_USERNAME", ABSENT):
        yield refuses(at, "a Redis user outside gcsFaultToleranceOptions", hint)


def _backend(options: Field) -> Iterator[Problem]:
    storage = options["storage"]
    if options["backend"].text() != "rocksdb":
        yield from [refuses(storage, "storage with the backend redis")] if storage else ()
        return
    for key in ("redisAddress", "redisUsername", "redisPassword", "externalStorageNamespace"):
        if options[key].value not in (None, ""):
            yield refuses(options[key], f"{key} with the backend rocksdb")
    for key in ("size", "storageClassName", "accessModes") if storage["claimName"].text() else ():
        if storage[key].value not in (None, []):
            yield refuses(storage[key], f"{key} beside claimName")


def _authentication(ray: Ray) -> Iterator[Problem]:
    options = ray.cluster["authOptions"]
    has_token, by_kubernetes = options["mode"].text() == "token", options["enableK8sTokenAuth"]
    if not by_kubernetes.flag():
        return
    if ray.cluster.path != ("spec",):
        yield refuses(by_kubernetes, f"enableK8sTokenAuth in a {ray.kind.name}")
    elif not has_token:
        yield refuses(by_kubernetes, "enableK8sTokenAuth in this mode", "Set mode: token.")
    elif options["secretName"].text():
        yield refuses(options["secretName"], "secretName beside enableK8sTokenAuth")
    else:
        yield from _older_ray(ray, by_kubernetes, (2, 55))


def _tls(ray: Ray) -> Iterator[Problem]:
    if ray.cluster["tlsOptions", "enabled"].flag():
        of_autoscaler = _variables(ray.cluster["autoscalerOptions"])
        for variables in (*map(_ray_variables, ray.cluster_roles), of_autoscaler):
            for name in (name for name in _TLS_VARIABLES if name in variables):
                yield refuses(variables[name], f"{name} beside tlsOptions")


def _network_policy(ray: Ray) -> Iterator[Problem]:
    if not (policy := ray.cluster["networkPolicy"]):
        return
    mode, groups = policy["mode"].text(), policy["workerGroups"].each()
    unused = {"DenyAllEgress": "ingressRules", "DenyAllIngress": "egressRules"}.get(mode)
    for rules in (policy["head"], policy["worker"], *groups):
        if unused and rules[unused].each():
            yield refuses(rules[unused], f"{unused} in the mode {mode}")
    names = {group.name for group in ray.groups}
    for at in (each["groupName"] for each in groups if each["groupName"].text() not in names):
        yield refuses(at, f"rules for {quoted(at.text())}, which is no worker group")


def _collector(ray: Ray) -> Iterator[Problem]:
    options = ray.cluster["historyServerOptions", "collectorOptions"]
    if not options["image"].text():
        yield refuses(options["image"], "a collector with no image", "Add one.")
    elif (variables := _variables(options)) and "STORAGE_BACKEND" not in variables:
        yield refuses(options["env"], "a collector with no STORAGE_BACKEND", "Add the variable.")
    for role in ray.cluster_roles:
        for at in (each["name"] for each in role.spec["containers"].each()):
            if at.text() == "collector":
                yield refuses(at, "a container with its own collector's name", "Rename it.")
