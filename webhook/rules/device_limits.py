"""A policy's limits on the devices that a gang takes through claims."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import reduce
from operator import or_

from webhook.capacity.devices import matches_of
from webhook.cluster.dra import CLAIM, DEVICE_CLASS, MOST_DEVICES, SLICE, classes_in
from webhook.cluster.pod_claims import PodClaim, claims_of
from webhook.cluster.state import Collection
from webhook.contracts import Context, Subject, check
from webhook.kube.quantity import NANO, ZERO, Quantity
from webhook.kube.resources import Resources, total
from webhook.model.finding import Problem
from webhook.model.gang import Gang, PodSet
from webhook.model.needs import DEVICES, DeviceRequest
from webhook.model.wording import quoted
from webhook.policy.model import Limits
from webhook.rules.limits import LIMIT_DEVICES, at_one_time, over_limit, sized
from webhook.rules.references import not_known
from webhook.structs import Struct, replace


class _Claimed(Struct, frozen=True):
    devices: Counter[str]  # By class, at most.
    named: list[PodClaim]

    @property
    def unknown(self) -> list[PodClaim]:
        return [each for each in self.named if each.claim is None]


def _claimed(pod_sets: list[PodSet], context: Context) -> _Claimed:
    devices, named, shared = Counter[str](), [], set()
    for pod_set in pod_sets:
        for each in (
            claims_of(pod_set.pod, context.namespace, context.cluster)
            if pod_set.pod and pod_set.pods
            else ()
        ):
            named.append(each)
            if each.claim and (each.kind is not CLAIM or each.name.value not in shared):
                shared.add(each.name.value)
                copies = 1 if each.kind is CLAIM else pod_set.pods
                for request in each.claim.requests:
                    devices.update(
                        {n: most * copies for n, most in _at_most(request, context).items()}
                    )
    return _Claimed(devices, named)


def most_claimed(gangs: Iterable[Gang], context: Context) -> Counter[str]:
    """Return, by class, the most devices that the pods of any of these gangs can claim."""
    each = (_claimed(list(gang.at_most or gang.pod_sets), context).devices for gang in gangs)
    return reduce(or_, each, Counter[str]())


def devices_as_resources(pod_sets: list[PodSet], context: Context) -> Resources | None:
    """Count devices by their classes' extended resource names. None: a claim is not known."""
    claimed, counts = _claimed(pod_sets, context), Counter[str]()
    for name, each in classes_in(context.cluster[DEVICE_CLASS]).items():
        asked = (s.total.get(DEVICES + name, ZERO).nanos for s in pod_sets)
        counts[each.extended_name] += claimed.devices[name] * NANO + sum(asked)
    named = {name: Quantity(nanos) for name, nanos in counts.items() if name and nanos}
    return None if claimed.unknown else named


def _at_most(request: DeviceRequest, context: Context) -> Counter[str]:
    most = Counter[str]()
    for choice in () if request.is_admin else request.choices:
        devices = choice.devices
        if request.takes_all:
            found = matches_of(choice, context.cluster[DEVICE_CLASS], context.cluster[SLICE])
            is_known = found.possible and not found.remote and not found.unfinished
            devices = min(max(found.possible.values()), MOST_DEVICES) if is_known else MOST_DEVICES
        most |= Counter({choice.class_name: devices})
    return most


def _over(
    limits: Limits, gang: Gang, pod_sets: list[PodSet], context: Context
) -> Iterator[Problem]:
    classes = classes_in(context.cluster[DEVICE_CLASS])
    devices = _claimed(pod_sets, context).devices
    requested = {
        name: each.nanos // NANO for name, each in total(s.total for s in pod_sets).items()
    }
    for name, most in limits.max_devices.items():
        alias = classes[name].extended_name if name in classes else ""
        count = devices[name] + requested.get(alias, 0) + requested.get(DEVICES + name, 0)
        if count > most:
            problem = over_limit(gang, "needs", f"{count} devices of class {name}", most)
            yield replace(problem, offender=name, excess=count - most)
    for resource, limit in limits.max_resources.items():
        served = [name for name, each in classes.items() if each.extended_name == resource]
        claimed = sum(devices[name] + requested.get(DEVICES + name, 0) for name in served)
        if claimed and (excess := (claimed + requested.get(resource, 0)) * NANO - limit.nanos) > 0:
            count = claimed + requested.get(resource, 0)
            what = f"{count} {resource}, {claimed} of them through claims"
            yield replace(over_limit(gang, "needs", what, limit), offender=resource, excess=excess)
        for name in sorted(devices.keys() - limits.max_devices.keys()):
            is_uncounted = name not in classes or not classes[name].extended_name
            if (
                is_uncounted
                and "gpu" in name
                and "gpu" in resource
                and devices[name] * NANO > limit.nanos
            ):
                message = (
                    f"the gang claims {devices[name]} devices of class {name}, "
                    f"which the limit on {resource} does not count"
                )
                yield Problem(
                    gang.at, message, "An operator can set limits.maxDevices.", name, certain=False
                )


def binds_claims(limits: Limits, classes: Collection) -> bool:
    aliases = {each.extended_name for each in classes_in(classes).values()}
    return bool(limits.max_devices) or not aliases.isdisjoint(limits.max_resources)


@check(LIMIT_DEVICES, Subject)
def limit_devices(subject: Subject, context: Context) -> Iterator[Problem]:
    unread = None
    for policy, limits, gangs in sized(subject, context):
        if not limits.max_devices and not limits.max_resources:
            continue
        found = (p for sets in at_one_time(gangs) for p in _over(limits, gangs[0], sets, context))
        worst = {each.offender: each for each in sorted(found, key=lambda each: each.excess)}
        yield from (replace(problem, policy=policy) for problem in worst.values())
        if not binds_claims(limits, context.cluster[DEVICE_CLASS]):
            continue
        claimed = _claimed(list(gangs[0].at_most or gangs[0].pod_sets), context)
        for named in claimed.unknown:
            name, kind = named.name, named.kind
            if context.cluster[kind].complete:
                message = (
                    f"{kind.name} {quoted(name.value)} does not exist, "
                    "so the limit on devices cannot be checked"
                )
                yield Problem(
                    name, message, "Create it before the job.", name.text(), policy=policy
                )
            else:
                unread = kind
    if unread:
        raise not_known(unread)
