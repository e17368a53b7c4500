"""The `podset-` annotations with which a pod template asks Kueue for a topology."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from webhook.contracts import Context, check
from webhook.kube.fields import ABSENT, Field
from webhook.kube.names import DNS_SUBDOMAIN, LABEL_WORD
from webhook.kube.selectors import NodeFilter, read_node_filter
from webhook.model.annotations import decode
from webhook.model.finding import Problem, Rule
from webhook.model.wording import counted, listed, quoted
from webhook.model.workload import Role, Workload
from webhook.schedulers.kueue.keys import (
    GROUP_NAME,
    MODES,
    POD_SET_KEYS,
    PREFERRED,
    REQUIRED,
    SLICE_LAYERS,
    SLICE_LEVEL,
    SLICE_SIZE,
    SLICING,
    UNCONSTRAINED,
)
from webhook.schedulers.kueue.kinds import NAME, QUEUE_LABEL
from webhook.schedulers.kueue.pairing import KueuePairing
from webhook.schedulers.kueue.sizes import Size, size_of
from webhook.structs import Part, Struct, replace

_EXCLUSIVE = (
    (REQUIRED, PREFERRED),
    (REQUIRED, UNCONSTRAINED),
    (PREFERRED, UNCONSTRAINED),
    (SLICE_LAYERS, SLICE_LEVEL),
    (SLICE_LAYERS, SLICE_SIZE),
    *((GROUP_NAME, key) for key in SLICING),
)
_NEEDS_ONE_OF = {
    SLICE_LEVEL: (SLICE_SIZE,),
    SLICE_SIZE: (SLICE_LEVEL,),
    GROUP_NAME: (REQUIRED, PREFERRED),
}

_MOST_LAYERS = 3
# As Go's strconv reads them.
_BOOLEANS = ("1", "t", "T", "true", "TRUE", "True", "0", "f", "F", "false", "FALSE", "False")
_SIZE = re.compile(r"\+?0{0,20}[1-9][0-9]{0,9}")
_UNSIGNED = re.compile(r"[0-9]{1,19}")
_LABEL_KEY = re.compile(f"((?=[^/]{{1,253}}/){DNS_SUBDOMAIN}/)?{LABEL_WORD}")


class PodSlice(Struct, frozen=True):
    """So many pods share a domain of the level with this label."""

    label: str
    size: int
    at: Field


class PodSetRequest(Struct, frozen=True):
    """What one role, which is one of Kueue's pod sets, asks for."""

    role: Role
    written: Mapping[str, Field]
    size: Size  # Of one pod.
    older_size: Size  # As releases of Kueue with an older copy of the job's controller count it.
    # Kueue sees no pod, and so nothing that a RuntimeClass or an admission plugin adds.
    own_filter: NodeFilter

    def at(self, key: str) -> Field:
        return self.written.get(key, ABSENT)

    @property
    def mode(self) -> str:
        """Which of the three annotations that exclude each other it has, if any."""
        return next((key for key in MODES if key in self.written), "")

    @property
    def group(self) -> str:
        return self.at(GROUP_NAME).text()

    @property
    def slices(self) -> tuple[PodSlice, ...]:
        """Widest first. Empty where they are not valid."""
        if at := self.at(SLICE_LAYERS):
            return _layers(at)
        at, size = self.at(SLICE_LEVEL), self.at(SLICE_SIZE).text()
        is_valid = _LABEL_KEY.fullmatch(at.text()) and _SIZE.fullmatch(size)
        return (PodSlice(at.text(), int(size), at),) if is_valid else ()

    @property
    def labels(self) -> dict[str, Field]:
        """The levels that it names, all of which its flavor must have."""
        named = {at.text(): at for key in (REQUIRED, PREFERRED) if (at := self.at(key))}
        valid = {label: at for label, at in named.items() if _LABEL_KEY.fullmatch(label)}
        return {each.label: each.at for each in self.slices} | valid

    @property
    def unit(self) -> tuple[str, str]:
        """The same for the pod sets that Kueue places as one."""
        return (self.group, "") if self.group else ("", self.role.name)

    def asking(self, more: Mapping[str, str]) -> "PodSetRequest":
        """As it would be with these annotations."""
        return replace(self, written={**self.written, **Field(dict(more)).entries()})


def read_requests(workload: Workload) -> tuple[PodSetRequest, ...]:
    older = {role.name: size_of(role) for role in workload.pairing(NAME, KueuePairing).older_roles}

    def request(role: Role) -> PodSetRequest:
        annotations, size = role.pod_metadata.annotations, size_of(role)
        written = {key: annotations[key] for key in POD_SET_KEYS if key in annotations}
        own_filter = read_node_filter(Field(role.placement))
        return PodSetRequest(role, written, size, older.get(role.name, size), own_filter)

    return tuple(map(request, workload.roles))


def sizings(requests: Sequence[PodSetRequest]) -> list[Sequence[PodSetRequest]]:
    """Return the pod sets in each of the ways in which a release of Kueue may size them."""
    if all(each.size == each.older_size for each in requests):
        return [requests]
    return [[replace(each, size=each.older_size) for each in requests], requests]


def units_of(requests: Sequence[PodSetRequest]) -> list[list[PodSetRequest]]:
    """Gather the pod sets that Kueue places as one, in the order in which it takes them."""
    units: dict[tuple[str, str], list[PodSetRequest]] = {}
    for request in requests:
        units.setdefault(request.unit, []).append(request)
    return list(units.values())


def _layers(at: Field) -> tuple[PodSlice, ...]:
    items = decode(at.text())
    if not isinstance(items, list) or len(items) > _MOST_LAYERS:
        return ()
    layers = []
    for item in items:
        # Go matches the keys of JSON in any case.
        keys = {key.lower(): value for key, value in item.items()} if isinstance(item, dict) else {}
        label, size = keys.get("topology"), keys.get("size")
        if not (isinstance(label, str) and _LABEL_KEY.fullmatch(label)):
            return ()
        if type(size) is not int or not 0 < size < 2**31:
            return ()
        layers.append(PodSlice(label, size, at))
    return tuple(layers)


class PodSetRequests(Part, frozen=True):
    workload: Workload
    requests: tuple[PodSetRequest, ...]


PODSET_ANNOTATION_INVALID = Rule(
    "podset-annotation-invalid",
    "error",
    "never-starts",
    summary="Kueue's topology annotations on a pod template exclude each other, or are invalid.",
    remedy="Correct them, or use the annotation gangkeeper.dev/topology-required instead.",
)


@check(PODSET_ANNOTATION_INVALID, PodSetRequests)
def podset_annotation_invalid(asked: PodSetRequests, _: Context) -> Iterator[Problem]:
    workload = asked.workload
    # The other half of a job or a runtime can add and replace annotations, but remove none.
    is_whole = not workload.is_template and not workload.is_estimate
    for request in asked.requests:
        yield from _exclusions(request, workload)
        yield from _invalid_values(request)
        yield from (replace(problem, certain=is_whole) for problem in _incomplete(request))
    if is_whole:
        is_refused = workload.pairing(NAME, KueuePairing).checks_groups
        yield from _bad_groups(asked.requests, is_refused)
    if is_whole and workload.metadata.label(QUEUE_LABEL).text():
        yield from (problem for request in asked.requests for problem in _left_over(request))


PODSET_ANNOTATION_MISPLACED = Rule(
    "podset-annotation-misplaced",
    "warning",
    "runs-otherwise",
    summary="One of Kueue's topology annotations is on the job, and Kueue reads only the pods'.",
    remedy="Move it to a pod template, or use the annotation gangkeeper.dev/topology-required.",
)


@check(PODSET_ANNOTATION_MISPLACED, PodSetRequests)
def podset_annotation_misplaced(asked: PodSetRequests, _: Context) -> Iterator[Problem]:
    workload = asked.workload
    for key in POD_SET_KEYS:
        for at in (workload.metadata.annotation(key), workload.child_metadata.annotation(key)):
            if (
                at
                and workload.is_own(at)
                and all(r.at(key).value != at.value for r in asked.requests)
            ):
                yield Problem(at, f"{_short(key)} has no effect here: Kueue reads it from pods")


def _short(key: str) -> str:
    return key.partition("/")[2]


def _exclusions(request: PodSetRequest, workload: Workload) -> Iterator[Problem]:
    for keys in _EXCLUSIVE:
        first, second = (request.at(key) for key in keys)
        if first and second:
            both = " and ".join(map(_short, keys))
            message = f"the pods of {request.role.name} have {both}, which exclude each other"
            hint = "Keep one of the two."
            if first.origin != second.origin:
                hint += " A job cannot remove an annotation that its runtime has."
            yield Problem(first if workload.is_own(first) else second, message, hint, both)


def _invalid_values(request: PodSetRequest) -> Iterator[Problem]:
    for key, at in request.written.items():
        if expected := _expected(key, at):
            message = f"{_short(key)} must be {expected}, not {quoted(at.value)}"
            yield Problem(at, message, offender=at.text())


def _expected(key: str, at: Field) -> str:
    """Empty for a valid value."""
    text = at.text()
    if key == UNCONSTRAINED:
        return "" if text in _BOOLEANS else "true or false"
    if key == SLICE_SIZE:
        return "" if _SIZE.fullmatch(text) else "a whole number from 1"
    if key == GROUP_NAME:
        return "a name that is not a number" if _UNSIGNED.fullmatch(text) else ""
    if key != SLICE_LAYERS:
        return "" if _LABEL_KEY.fullmatch(text) else "the key of a node label"
    layers = _layers(at)
    if not layers:
        return f'a JSON list of 1 to {_MOST_LAYERS} {{"topology": LABEL, "size": PODS}}'
    if len({layer.label for layer in layers}) < len(layers):
        return "a list of different levels"
    is_nested = all(outer.size % inner.size == 0 for outer, inner in pairwise(layers))
    return "" if is_nested else "a list in which each size divides the one before"


def _incomplete(request: PodSetRequest) -> Iterator[Problem]:
    for key, others in _NEEDS_ONE_OF.items():
        if request.at(key) and not any(request.at(other) for other in others):
            needed = " or ".join(map(_short, others))
            yield Problem(request.at(key), f"{_short(key)} needs {needed} beside it")
    role = request.role
    for outermost in request.slices[:1]:
        if outermost.size > role.pods > 0:
            yield Problem(
                request.at(SLICE_SIZE) or outermost.at,
                f"a slice has {outermost.size} pods, and {role.name} only {role.pods}",
                "Make the slices smaller, or the job larger.",
                excess=outermost.size - role.pods,
            )


def _left_over(request: PodSetRequest) -> Iterator[Problem]:
    role = request.role
    for layer in request.slices[:1]:
        size, at = layer.size, layer.at
        if role.pods > size and (rest := role.pods % size):
            yield Problem(
                request.at(SLICE_SIZE) or at,
                f"slices of {size} do not divide the {role.pods} pods of {role.name}, and Kueue "
                f"places only whole slices, so {counted(rest, 'pod')} would wait for ever",
                "Make the number of pods a multiple of the slice size.",
                offender=role.name,
                certain=role.most == role.pods,  # Otherwise it may be admitted at another size.
                effect="hangs",
            )


def _bad_groups(requests: tuple[PodSetRequest, ...], is_refused: bool) -> Iterator[Problem]:
    for name in dict.fromkeys(request.group for request in requests if request.group):
        members = [request for request in requests if request.group == name]
        if len(members) != 2:
            fault = f"has {counted(len(members), 'pod set')}, and Kueue groups exactly 2"
        elif all(member.role.pods != 1 for member in members):
            fault = "needs a pod set of a single pod"
        elif len({(member.mode, member.at(member.mode).text()) for member in members}) > 1:
            fault = "needs the same topology annotation on both pod sets"
        else:
            continue
        roles = listed(member.role.name for member in members)
        at, message = members[0].at(GROUP_NAME), f"group {quoted(name)} ({roles}) {fault}"
        is_ignored = len(members) == 1 and not is_refused  # It is placed as if it were in none.
        yield Problem(
            at, message, certain=is_refused, effect="runs-otherwise" if is_ignored else None
        )
