"""Kinds of objects, references to objects, and object metadata."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from webhook.kube.conditions import conditions_of
from webhook.kube.fields import Field, Json, Path
from webhook.kube.patch import get, update
from webhook.structs import Struct

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
# Ours, and those of the projects that we know. KAI has a few without a prefix.
_READ_ANNOTATION = re.compile(
    r"gangkeeper\.dev/(?!admission-warnings)|gpu-|runai|([^/]*\.)?"
    r"(volcano\.sh|k8s\.io|x-k8s\.io|kai\.scheduler|run\.ai|apache\.org|kubeflow\.org)/"
)

# Which fields to keep: True for a whole value, a function to cut it down, or a mapping to descend.
# Lists are looked through.
Mask = Mapping[str, "Mask | bool | Callable[[Any], Any]"]


def pick(value: Any, mask: Mask | Callable[[Any], Any]) -> Any:
    if callable(mask):
        return mask(value)
    if isinstance(value, list):
        return [pick(item, mask) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: value[key] if isinstance(inner, bool) else pick(value[key], inner)
        for key, inner in mask.items()
        if key in value
    }


def whole(names: str) -> Mask:
    """Return a mask that keeps all of each field that is named."""
    return dict.fromkeys(names.split(), True)


def keeping(metadata: tuple[str, ...] = (), **mask: Mask | bool) -> Callable[[Json], Json]:
    """A `Kind.trim` that keeps an object's identity and the named fields."""
    identity = dict.fromkeys(("name", "namespace", *metadata), True)
    everything: Mask = {"apiVersion": True, "kind": True, "metadata": identity, **mask}

    def trim(obj: Json) -> Json:
        # kubectl's copy of the whole object would bring back all that the mask leaves out.
        return update(pick(obj, everything), ("metadata", "annotations"), {LAST_APPLIED: None})

    return trim


class Endings(Struct, frozen=True):
    """How the status of a kind says that an object has ended."""

    conditions: tuple[str, ...] = ()  # One of these conditions is true.
    phases: tuple[str, ...] = ()  # Or its phase is one of these.
    phase_path: Path = ("status", "phase")

    def of(self, obj: Json) -> str:
        """Return how the object has ended, such as Failed, or nothing if it has not."""
        for each in conditions_of(obj) if self.conditions else ():
            if each.get("type") in self.conditions and each.get("status") == "True":
                return str(each["type"])
        phase = get(obj, self.phase_path)
        return phase if phase in self.phases else ""


class Deadlines(Struct, frozen=True):
    """Which of a kind's activeDeadlineSeconds end it."""

    # The clocks of these two start when the job is created or resumed, and so count waiting.
    of_job: tuple[str, ...] = ()
    of_role: tuple[str, ...] = ()  # It starts at the role.
    # Its controller gives up on pods that fail. A pod's clock starts only once it is on a node.
    on_pods: bool = False
    # If its roles have a restartPolicy, the default. With any but Never, it does not give up.
    restart_policy: str = ""


class SizeField(Struct, frozen=True):
    """A count that sets the size of a job, and the fields that must change with it."""

    path: Path
    same: tuple[Path, ...] = ()  # Where they are present, these hold the same number.
    totals: tuple[Path, ...] = ()  # These count the pods of all roles together.
    derived: tuple[Path, ...] = ()  # These are computed again if they are left out.


class Kind(Struct, frozen=True, eq=False):
    """A kind that gangkeeper reviews or reads. Each exists once, so identity is equality."""

    group: str
    versions: tuple[str, ...]  # Newest first. All have the same shape in the fields that we read.
    name: str
    plural: str
    namespaced: bool = False
    # Cuts an object down to what the rules read. None: the webhook does not keep this kind.
    trim: Callable[[Json], Json] | None = None
    # Without its CRD there are none. For other kinds, that means that we cannot tell.
    is_optional: bool = False
    # The parts of its CRD's `spec` schema that tell the installed version. With any, we read it.
    version_marks: Mask | None = None

    is_looked_up: bool = False  # It is not kept, and a review may read one of them by name.
    # The keys under which a job's pods name one, where it counts towards the job's limits.
    named_by: tuple[str, ...] = ()
    # A regular expression for the names of those that controllers write with no review.
    unreviewed_names: str = ""
    # The operator that can give this job a group of the same name, which must not be refused.
    group_writer: str = ""
    is_named_after_jobs: bool = False  # It is the kind of group that those operators write.
    can_wait: bool = True  # False: it only describes groups, and their jobs speak for it.
    # The field that its scale subresource sets, where that changes the size of a gang.
    scale_path: Path = ()
    # Given an object, lists the counts that can set its size.
    size_fields: Callable[[Field], Iterable[SizeField]] = lambda _: ()
    suspend_path: Path = ()
    endings: Endings = Endings()
    deadlines: Deadlines = Deadlines()
    # The jobs that its controller makes of it, by kind and name. Both take wildcards, and {} is
    # the owner's name.
    children: tuple[tuple[str, str], ...] = ()
    # What a snapshot keeps of the `spec` of a gang. The rest may hold commands and secrets.
    snapshot_spec: Mask | Callable[[Any], Any] | None = None

    @property
    def is_referent(self) -> bool:
        """Return whether one of these can change what the limits make of another job."""
        return bool(self.named_by or self.group_writer)

    def __repr__(self) -> str:
        return f"{self.name}.{self.group}" if self.group else self.name

    @property
    def resource(self) -> str:
        """As kubectl and CRD names spell it: `queues.scheduling.volcano.sh`."""
        return f"{self.plural}.{self.group}" if self.group else self.plural

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.versions[0]}" if self.group else self.versions[0]

    @property
    def can_end(self) -> bool:
        """Return False for a server, which runs until it is deleted."""
        return bool(self.endings.conditions or self.endings.phases)

    def is_suspended(self, obj: Json | None) -> bool:
        return bool(self.suspend_path) and get(obj, self.suspend_path) is True

    def is_idle(self, obj: Json) -> bool:
        """Return whether the job wants no pods to run."""
        return self.is_suspended(obj) or bool(self.endings.of(obj))


class Ref(Struct, frozen=True):
    kind: Kind
    namespace: str
    name: str

    @property
    def sort_key(self) -> tuple[str, str]:
        return self.namespace, self.name

    def __str__(self) -> str:
        return f"{self.kind.name} {self.namespace}{'/' if self.namespace else ''}{self.name}"


def group_and_kind(obj: object) -> tuple[str, str]:
    """Of any JSON value; empty where it is not a Kubernetes object."""
    if not isinstance(obj, dict):
        return "", ""
    api_version, kind = obj.get("apiVersion"), obj.get("kind")
    if not isinstance(api_version, str) or not isinstance(kind, str):
        return "", ""
    return api_version.rpartition("/")[0], kind


def ref_of(kind: Kind, obj: Json, default_namespace: str = "") -> Ref:
    """Never raises: a missing or malformed name is empty."""
    metadata = obj.get("metadata")
    metadata = metadata if isinstance(metadata, dict) else {}
    name, namespace = metadata.get("name"), metadata.get("namespace")
    if not (namespace and isinstance(namespace, str)):
        namespace = default_namespace
    return Ref(kind, namespace if kind.namespaced else "", name if isinstance(name, str) else "")


def eventual_name(obj: Field) -> str:
    """The name, or a stand-in of the right length where the API server will generate it."""
    if name := obj["metadata"].text_at("name"):
        return name
    prefix = obj["metadata", "generateName"].text()
    return prefix and prefix[:58] + "xxxxx"


def controller_of(obj: Field) -> Field | None:
    for owner in obj["metadata", "ownerReferences"].each():
        if owner["controller"].flag():
            return owner
    return None


def is_read_annotation(key: str) -> bool:
    return bool(_READ_ANNOTATION.match(key))


def with_read_annotations(obj: Json) -> Json:
    """Drop the annotations of other tools, which can be far larger than all the rest."""
    path = ("metadata", "annotations")
    unread = [key for key in get(obj, path) or () if not is_read_annotation(key)]
    return update(obj, path, dict.fromkeys(unread))
