"""A PodCliqueSet's gangs in the shared model. Gangs that are alike are there once."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from webhook.cluster.core import AdmittedPod, admitted
from webhook.contracts import Context
from webhook.kube.fields import Field
from webhook.kube.pods import read_pod
from webhook.kube.resources import total
from webhook.kube.selectors import read_node_filter
from webhook.model.gang import Gang, Group, PodSet
from webhook.model.queue import QueueRef
from webhook.systems.grove.kinds import NAME
from webhook.systems.grove.template import Clique, CliqueSet, ScalingGroup
from webhook.systems.kai.fabric import Fabric
from webhook.systems.kai.kinds import PROJECT_LABEL, QUEUE, QUEUE_LABEL, SCHEDULER_NAME
from webhook.systems.kai.queues import DEFAULT_QUEUE, queue_ref

# Fit compares every kind of pod with every other. Beyond this it is reported as skipped.
_MOST_CLIQUES = 128


def _named_scheduler(clique_set: CliqueSet) -> str:
    names = (each.at["spec", "podSpec", "schedulerName"].text() for each in clique_set.cliques)
    return next(filter(None, names), "")


def scheduler_of(clique_set: CliqueSet, context: Context) -> str:
    """We cannot see the operator's default, so any sign of KAI decides. Empty with none."""
    signs = (
        written_queues(clique_set),
        context.cluster[QUEUE].objects,
        context.policy.default_queue,
    )
    return _named_scheduler(clique_set) or (SCHEDULER_NAME if any(signs) else "")


def written_queues(clique_set: CliqueSet) -> list[Field]:
    """The set's and its cliques', each as a label or else as an annotation."""
    found = []
    for holder in (clique_set.obj["metadata"], *(clique.at for clique in clique_set.cliques)):
        sides = (holder[side, QUEUE_LABEL] for side in ("labels", "annotations"))
        found += [at for at in sides if at.text()][:1]
    return found


def _queue(clique_set: CliqueSet, context: Context) -> QueueRef | None:
    if scheduler_of(clique_set, context) != SCHEDULER_NAME:
        return None
    if written := written_queues(clique_set):
        return queue_ref(written[0].text(), written[0], "native", context)
    if not _named_scheduler(clique_set):  # Grove's own examples name neither.
        return None
    # Older versions leave the choice to KAI's pod-grouper, and newer ones refuse the set.
    at = clique_set.obj["metadata", "labels", QUEUE_LABEL]
    holders = (clique_set.obj["metadata"], *(clique.at for clique in clique_set.cliques))
    by_project = any(holder["labels", PROJECT_LABEL] for holder in holders)
    return queue_ref(DEFAULT_QUEUE, at, "default", context, certain=not by_project)


def admitted_pods(clique_set: CliqueSet, context: Context) -> dict[str, AdmittedPod]:
    specs = {each.name: each.at["spec", "podSpec"] for each in reversed(clique_set.cliques)}
    return {
        name: admitted(read_pod(spec), read_node_filter(spec), context.namespace, context.cluster)
        for name, spec in specs.items()
    }


class _Builder(NamedTuple):
    clique_set: CliqueSet
    fabric: Fabric
    pods: Mapping[str, AdmittedPod]
    queue: QueueRef | None
    takes_queue: bool

    def pod_set(self, clique: Clique, count: int) -> PodSet:
        pod = self.pods[clique.name]
        return PodSet(clique.name, count, pod.requests, pod.node_filter)

    def clique(self, clique: Clique) -> Group:
        is_sized = len(self.pods) <= _MOST_CLIQUES
        return Group(
            clique.name,
            (self.pod_set(clique, clique.min_available),) if is_sized else (),
            clique.pack.placement.constraint(self.fabric),
            title=f"clique {clique.name}",
            at=clique.at["spec", "minAvailable"] or clique.at["spec", "replicas"],
        )

    def replica(self, group: ScalingGroup) -> Group:
        return Group(
            group.name,
            constraint=group.pack.placement.constraint(self.fabric),
            subgroups=tuple(self.clique(each) for each in group.cliques),
            title=f"a replica of scaling group {group.name}",
            at=group.at,
            is_one_subgroup=len(group.cliques) == 1,
        )

    def base(self) -> Gang:
        owner = self.clique_set
        inner = [self.clique(each) for each in owner.standalone]
        inner += (self.replica(each)._replace(copies=each.min_available) for each in owner.groups)
        group = Group(
            f"{owner.name}-0",
            constraint=owner.pack.placement.constraint(self.fabric),
            subgroups=tuple(inner),
            title="the base gang",
            at=owner.template,
            is_one_subgroup=[each.copies for each in inner] == [1],
        )
        members = [(clique, 1) for clique in owner.standalone]
        members += ((clique, g.min_available) for g in owner.groups for clique in g.cliques)
        return self.gang(group, members)

    def scaled(self, group: ScalingGroup) -> Gang:
        whole = self.replica(group)._replace(
            name=f"{self.clique_set.name}-0-{group.name}-0",
            constraint=self.clique_set.scaled_pack(group).placement.constraint(self.fabric),
        )
        return self.gang(whole, ((clique, 1) for clique in group.cliques))

    def gang(self, group: Group, members: Iterable[tuple[Clique, int]]) -> Gang:
        """It starts with each clique's minimum, and policy limits count all that will join."""
        members = list(members)
        least = [self.pod_set(clique, clique.min_available * n) for clique, n in members]
        classes = [clique.at["spec", "podSpec", "priorityClassName"] for clique, _ in members]
        classes.append(self.clique_set.template["priorityClassName"])
        return Gang(
            name=group.name,
            scheduler=NAME,
            at=group.at,
            min_member=sum(pod_set.pods for pod_set in least),
            min_resources=total(pod_set.total for pod_set in least),
            pod_sets=tuple(self.pod_set(clique, clique.replicas * n) for clique, n in members),
            group=group,
            topology=self.fabric.topology,
            queue=self.queue,
            priority_classes=tuple(at for at in classes if at.text()),
            takes_queue=self.takes_queue,
        )


def gangs_of(
    clique_set: CliqueSet, fabric: Fabric, pods: Mapping[str, AdmittedPod], context: Context
) -> list[Gang]:
    """The base gang, then a scaled gang of each group that has or can get any.

    A set with no replicas has them too, since scaling it up is not reviewed.
    """
    takes_queue = scheduler_of(clique_set, context) in ("", SCHEDULER_NAME)
    builder = _Builder(clique_set, fabric, pods, _queue(clique_set, context), takes_queue)
    return [builder.base(), *(builder.scaled(g) for g in clique_set.groups if g.can_scale)]


def full_base_gang(clique_set: CliqueSet, fabric: Fabric, pods: Mapping[str, AdmittedPod]) -> Gang:
    """With all replicas of its cliques, since a level binds those that join later too."""

    def full(cliques: tuple[Clique, ...]) -> tuple[Clique, ...]:
        return tuple(each._replace(min_available=each.replicas) for each in cliques)

    groups = tuple(group._replace(cliques=full(group.cliques)) for group in clique_set.groups)
    grown = clique_set._replace(standalone=full(clique_set.standalone), groups=groups)
    return _Builder(grown, fabric, pods, None, takes_queue=False).base()
