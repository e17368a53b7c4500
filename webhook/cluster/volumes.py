"""The volume claims that a pod mounts, and the nodes from which their volumes can be reached."""

from webhook.cluster.core import VOLUME, VOLUME_CLAIM
from webhook.cluster.state import Lookups
from webhook.kube.fields import Field
from webhook.kube.pods import Pod
from webhook.kube.selectors import Reach, Selector, read_node_terms
from webhook.kube.updates import is_being_deleted

# The scheduler renames these labels for a volume that has been migrated to a CSI driver.
_RENAMED = "failure-domain.beta.kubernetes.io/"


def volume_claims(pod: Pod) -> list[Field]:
    names = (each["persistentVolumeClaim", "claimName"] for each in pod.by_name("volumes"))
    return [at for at in names if at.text()]


def reaches_of(pod: Pod, namespace: str, cluster: Lookups) -> tuple[Reach, ...]:
    """Return one for each claim that is known to keep the pod off some nodes."""
    names = sorted({at.text() for at in volume_claims(pod)})
    reaches = (Reach(name, _selectors_of(name, namespace, cluster)) for name in names)
    return tuple(each for each in reaches if each.selectors and all(each.selectors))


def _selectors_of(name: str, namespace: str, cluster: Lookups) -> tuple[Selector, ...]:
    """Both objects are looked up, so that the server reads them again before it denies."""
    claim = cluster.find(VOLUME_CLAIM, name, namespace)
    bound_to = claim.read_if_sound(_bound_to) if claim else None
    volume = cluster.find(VOLUME, bound_to) if bound_to else None
    is_current = cluster[VOLUME_CLAIM].complete and cluster[VOLUME].complete
    return (volume.read_if_sound(_read_selectors) or ()) if volume and is_current else ()


def _bound_to(claim: Field) -> str:
    """A claim that is being deleted may come back with another volume."""
    is_bound = claim["status", "phase"].text() == "Bound" and not is_being_deleted(claim.value)
    return claim["spec", "volumeName"].text() if is_bound else ""


def _read_selectors(volume: Field) -> tuple[Selector, ...]:
    """The scheduler holds a volume's terms against a node's labels, and not against its name."""
    terms = read_node_terms(volume["spec", "nodeAffinity", "required", "nodeSelectorTerms"])
    return tuple(tuple(r for r in term.labels if not r.key.startswith(_RENAMED)) for term in terms)
