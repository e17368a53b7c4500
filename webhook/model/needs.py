"""What decides where a pod can go, beside its requests and the nodes that it selects."""

from typing import Literal

from webhook.kube.selectors import Toleration
from webhook.structs import Struct, replace

# Fit counts these like resources. A node has one of each, and a pod takes it whole.
PORT, APART, CHANNEL = "port:", "anti-affinity:", "channel:"
SLOTS = (PORT, APART, CHANNEL)
# It counts devices like resources too, under the name that Kubernetes gives those of a class.
DEVICES = "deviceclass.resource.kubernetes.io/"


class DeviceChoice(Struct, frozen=True, order=True):
    class_name: str
    selectors: tuple[str, ...] = ()  # In CEL, beside those of the class.
    devices: int = 1


class DeviceRequest(Struct, frozen=True, order=True):
    """One request of a claim. With several choices, a pod gets the first that is available."""

    choices: tuple[DeviceChoice, ...]
    takes_all: bool = False  # It needs one device, and takes every one that matches.
    is_admin: bool = False  # It takes none away from other pods.

    @property
    def is_plain(self) -> bool:
        return len(self.choices) == 1 and not (self.takes_all or self.is_admin)

    @property
    def resource(self) -> str:
        """Return its name in fit. Unless it is plain, that is counted in pods."""
        class_name, selectors = self.choices[0].class_name, self.choices[0].selectors
        if self.is_plain:
            return DEVICES + class_name + (f" {selectors}" if selectors else "")
        return f"{DEVICES}{class_name} {self}"


class Spacing(Struct, frozen=True, order=True):
    """A rule by which a gang's own pods share, or keep out of, the domains of a node label."""

    rule: Literal["anti-affinity", "affinity", "spread", "exclusive"]
    key: str
    pods: int = 1  # The maxSkew of a spread, or the pods that have an exclusive domain.
    min_domains: int = 1
    selector: str = ""  # Pods count together only under the same one.
    is_open: bool = False  # It does not name the job, so other pods may count and open up room.


class Needs(Struct, frozen=True):
    slots: tuple[str, ...] = ()
    devices: tuple[DeviceRequest, ...] = ()
    spacing: tuple[Spacing, ...] = ()
    # It may preempt a DaemonSet's pods that are below this priority. None: it preempts none.
    priority: int | None = None
    assumed: tuple[Toleration, ...] = ()  # Among its tolerations, if an admission plugin is on.
    unmodelled: str = ""  # Something else that bears on its placement, so that nothing is proved.

    def once_pinned(self) -> "Needs":
        """A spread counts only the nodes that a pod selects, which are then those it was given."""
        return replace(self, spacing=tuple(each for each in self.spacing if each.rule != "spread"))


NO_NEEDS = Needs()
