"""The shape of a TPU slice on GKE, against the pods that are to fill it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from math import prod

from webhook.contracts import Context, check
from webhook.kube.quantity import NANO
from webhook.model.finding import Problem, Rule
from webhook.model.wording import counted
from webhook.model.workload import Bound, Role
from webhook.rules.launch.reading import Launch

_TPU = "google.com/tpu"
_ACCELERATOR = "cloud.google.com/gke-tpu-accelerator"
_TOPOLOGY = "cloud.google.com/gke-tpu-topology"
_COMPUTE_CLASS = "cloud.google.com/compute-class"
_FORMED_SLICE = "cloud.google.com/gke-tpu-slice-topology"
_SHAPE = r"[1-9][0-9]{0,3}(x[1-9][0-9]{0,3}){1,2}"
_MOST_ON_ONE_HOST = {2: 8, 3: 4}  # Chips, by the number of the shape's dimensions.

TPU_SLICE_DIFFERS = Rule(
    "tpu-slice-differs",
    "warning",
    "hangs",
    summary="The pods do not fill the TPU slice that they select, or they select no shape.",
    remedy="Give the job one pod for each host of the slice, with all of that host's chips.",
)


@check(TPU_SLICE_DIFFERS, Launch)
def tpu_slice_differs(launch: Launch, context: Context) -> Iterator[Problem]:
    by_shape: dict[str, list[Role]] = defaultdict(list)
    for role in launch.roles:
        # GKE forms a slice of the shape in that annotation, whichever nodes are selected.
        is_formed = role.pod_metadata.annotation(_FORMED_SLICE)
        if _TPU in role.requests and role.most and not (is_formed or launch.workload.is_template):
            by_shape[role.pod.setting("nodeSelector", _TOPOLOGY).text()].append(role)
    # A queue in front may add the shape, from the labels of its flavor.
    if (unshaped := by_shape.pop("", [])) and not context.queues_in_front(
        launch.workload.obj.value
    ):
        yield from filter(None, (_without_shape(role, launch) for role in unshaped))
    for shape, roles in by_shape.items():
        if re.fullmatch(_SHAPE, shape):
            for role in roles:
                yield from _against_shape(shape, role, roles, launch)


def _without_shape(role: Role, launch: Launch) -> Problem | None:
    keys = {each.key for each in role.node_filter.on_labels}
    is_needed = _ACCELERATOR in keys or (not keys and role.name in launch.wiring.hosts)
    if not is_needed or not keys.isdisjoint((_TOPOLOGY, _COMPUTE_CLASS)):
        return None
    message = f"the pods of {role.name} ask for TPUs, and select no shape of slice"
    hint = f"Add {_TOPOLOGY} to the nodeSelector, with a shape such as 2x4."
    return Problem(role.pod.setting("nodeSelector"), message, hint)


def _chips(role: Role) -> int:
    return role.requests[_TPU].nanos // NANO


def _against_shape(shape: str, role: Role, alike: list[Role], launch: Launch) -> Iterator[Problem]:
    sides = [int(side) for side in shape.split("x")]
    chips, each = prod(sides), _chips(role)
    at = role.pod.setting("nodeSelector", _TOPOLOGY)
    if each > chips:
        message = f"a {shape} slice has {counted(chips, 'chip')}, and each pod asks for {each}"
        yield Problem(at, message, effect="never-starts")
        return
    stated = launch.wiring.hosts.get(role.name)
    is_per_replica = role.exclusive and role.replicas > 1
    if not (stated or is_per_replica or role is alike[0]):
        return  # The first role stands for all that fill these slices together.
    pods = stated or Bound(role.parallelism if is_per_replica else _pods_in(alike), at)
    if not each or (chips <= _MOST_ON_ONE_HOST[len(sides)] and not (stated and stated.pods > 1)):
        return  # Several pods can share a slice of one host.
    asked = pods.pods * each
    # Unless a replica is one slice, the pods may fill several.
    if asked != chips if stated else asked % chips:
        source = f"{stated.at.path[-1]} gives it" if stated else "the job gives it"
        message = (
            f"a {shape} slice has {chips} chips, and {source} {counted(pods.pods, 'pod')} "
            f"with {each} each"
        )
        hint = f"Use {counted(chips // each, 'pod')} for each slice, or select another shape."
        yield Problem(pods.at, message, hint)


def _pods_in(roles: list[Role]) -> int:
    return sum(role.pods for role in roles)
