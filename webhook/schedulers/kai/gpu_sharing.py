"""Pods that ask KAI for a part of a GPU. They do so in annotations, and not in their resources."""

import math
import re
from collections.abc import Iterator

from webhook.cluster.core import NODE, nodes_in
from webhook.cluster.indexes import index
from webhook.cluster.state import Collection
from webhook.contracts import Context, check
from webhook.kube.fields import Field
from webhook.kube.quantity import NANO, Quantity
from webhook.model.finding import Problem, Rule
from webhook.model.wording import quoted
from webhook.model.workload import Role
from webhook.structs import Part, Struct

GPU = "nvidia.com/gpu"

_FRACTION, _MEMORY, _DEVICES = "gpu-fraction", "gpu-memory", "gpu-fraction-num-devices"
_MEMORY_LABEL = "nvidia.com/gpu.memory"
_MIB = 2**20
_WHOLE_NUMBER = re.compile(r"0*([0-9]{1,19})")
_DECIMAL = re.compile(r"\+?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")


class Share(Struct, frozen=True):
    """What one pod takes of each of its GPUs, in thousandths.

    An amount of memory is a different part of each model of GPU, so there are two bounds.
    """

    devices: int
    least: int
    most: int


def gpus(thousandths: int) -> Quantity:
    return Quantity(thousandths * NANO // 1000)


def _number(text: str) -> int:
    """Return 0 for one that is absent or unusable."""
    return int(number[1]) if (number := _WHOLE_NUMBER.fullmatch(text)) else 0


def _fraction(text: str) -> float:
    return float(text) if _DECIMAL.fullmatch(text) else 0


@index()
def gpu_memories(nodes: Collection) -> frozenset[int]:
    """Return the sizes of the cluster's GPUs in MiB, with 0 for those that do not state one."""
    labels = {node.labels.get(_MEMORY_LABEL, "") for node in nodes_in(nodes) if node.room.get(GPU)}
    # Some versions of the labeller write bytes. KAI rounds down to a hundred MiB.
    sizes = (size if size < _MIB else size // _MIB for size in map(_number, labels))
    return frozenset(size - size % 100 for size in sizes)


def share_of(role: Role, context: Context) -> Share | None:
    written = role.pod_metadata.annotation
    fraction, memory = written(_FRACTION), written(_MEMORY)
    if not fraction and not memory:
        return None
    devices = _number(written(_DEVICES).text().removeprefix("+")) or 1
    if 0 < (part := _fraction(fraction.text())) <= 1:
        hundredths = math.floor(part * 100 + 0.5)  # KAI counts no finer.
        return Share(
            devices, hundredths * 10, max(hundredths * 10, math.ceil(round(part * 1000, 6)))
        )
    wanted, sizes = _number(memory.text()) * 1000, gpu_memories(context.cluster[NODE])
    if fraction or not wanted or not sizes or 0 in sizes:
        return Share(devices, 0, 1000)
    return Share(devices, min(wanted // max(sizes), 1000), min(-(-wanted // min(sizes)), 1000))


class SharingPods(Part, frozen=True):
    """The pods of a role that goes to KAI."""

    role: Role


def _faults(role: Role) -> Iterator[tuple[Field, str]]:
    written = role.pod_metadata.annotation
    fraction, memory, devices = map(written, (_FRACTION, _MEMORY, _DEVICES))
    if fraction and not 0 < _fraction(fraction.text()) < 1:
        yield fraction, f"{_FRACTION} is {quoted(fraction.value)}, and must be between 0 and 1"
    for key, at in ((_MEMORY, memory), (_DEVICES, devices)):
        if at and not _number(at.text()):
            yield at, f"{key} is {quoted(at.value)}, and must be a whole number from 1"
    if fraction and memory:
        yield memory, f"the pods have both {_FRACTION} and {_MEMORY}"
    if at := fraction or memory:
        if any(GPU in each.resources.limits for each in role.pod.containers):
            yield at, f"the pods have both {at.path[-1]} and a limit on {GPU}"
    elif at := devices or (written("mps") if written("mps").value == "true" else devices):
        yield at, f"the pods have {at.path[-1]}, but neither {_FRACTION} nor {_MEMORY}"


GPU_SHARE_INVALID = Rule(
    "gpu-share-invalid",
    "error",
    "pods-refused",
    summary="A pod asks KAI for a part of a GPU in a way that KAI's webhook refuses.",
    remedy="Ask for one of three: a gpu-fraction below 1, gpu-memory in MiB, or whole GPUs.",
    needs_job=True,
)


@check(GPU_SHARE_INVALID, SharingPods)
def gpu_share_invalid(pods: SharingPods, _: Context) -> Iterator[Problem]:
    for at, fault in _faults(pods.role):
        yield Problem(at, f"{fault}, so KAI refuses every pod", offender=at.text())
