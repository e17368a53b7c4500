"""A PodCliqueSet's gangs in the shared model. Gangs that are alike are there once."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from webhook.contracts import Context
from webhook.kube.fields import ABSENT
from webhook.kube.resources import total
from webhook.model.gang import Gang, Group, PodSet
from webhook.model.named_topology import NamedTopology
from webhook.model.topology import Constraint
from webhook.model.workload import Role, read_role
from webhook.planning.gangs import admitted_role
from webhook.planning.needs import with_spacing
from webhook.structs import Struct, replace
from webhook.workloads.grove.expansion import gang_count
from webhook.workloads.grove.kinds import NAME
from webhook.workloads.grove.template import Clique, CliqueSet, ScalingGroup

# Fit compares every kind of pod with every other. Beyond this it is reported as skipped.
_MOST_CLIQUES = 128


def clique_roles(clique_set: CliqueSet, context: Context) -> tuple[Role, ...]:
    roles = (
        read_role(clique.name, clique.at, clique.at["spec", "podSpec"], clique.at, clique.replicas)
        for clique in clique_set.cliques
    )
    return with_spacing([admitted_role(role, context) for role in roles], context.namespace)


class _Builder(Struct, frozen=True):
    clique_set: CliqueSet
    named: NamedTopology
    pods: Mapping[str, Role]
    sizes: Mapping[str, int]  # To which the cliques have been scaled.

    def most(self, clique: Clique) -> int:
        return max(clique.most.pods, self.sizes.get(clique.name, 0))

    def pod_set(self, clique: Clique, count: int) -> PodSet:
        pod = self.pods[clique.name]
        return PodSet(
            clique.name, count, pod.requests, pod.node_filter, needs=pod.needs, pod=pod.pod
        )

    def clique(self, clique: Clique) -> Group:
        is_sized = len(self.pods) <= _MOST_CLIQUES
        return Group(
            clique.name,
            (self.pod_set(clique, clique.min_available),) if is_sized else (),
            clique.pack.written.constraint(self.named),
            title=f"clique {clique.name}",
            at=clique.at["spec", "minAvailable"] or clique.at["spec", "replicas"],
        )

    def replica(self, group: ScalingGroup) -> Group:
        return Group(
            group.name,
            constraint=group.pack.written.constraint(self.named),
            subgroups=tuple(self.clique(each) for each in group.cliques),
            title=f"a replica of scaling group {group.name}",
            at=group.at,
            is_one_subgroup=len(group.cliques) == 1,
        )

    def base(self) -> Gang:
        owner = self.clique_set
        inner = [self.clique(each) for each in owner.standalone]
        inner += (replace(self.replica(each), copies=each.min_available) for each in owner.groups)
        group = Group(
            f"{owner.name}-0",
            constraint=owner.pack.written.constraint(self.named),
            subgroups=tuple(inner),
            title="the base gang",
            at=owner.template,
            is_one_subgroup=[each.copies for each in inner] == [1],
        )
        members = [(clique, 1) for clique in owner.standalone]
        members += ((clique, g.min_available) for g in owner.groups for clique in g.cliques)
        return self.gang(group, members)

    def scaled(self, group: ScalingGroup) -> Gang:
        whole = replace(
            self.replica(group),
            name=f"{self.clique_set.name}-0-{group.name}-0",
            constraint=self.clique_set.scaled_pack(group).written.constraint(self.named),
        )
        return self.gang(whole, ((clique, 1) for clique in group.cliques))

    def gang(self, group: Group, members: Iterable[tuple[Clique, int]]) -> Gang:
        """It starts with each clique's minimum, and policy limits count all that will join."""
        members = list(members)
        least = [self.pod_set(clique, clique.min_available * n) for clique, n in members]
        classes = [clique.at["spec", "podSpec", "priorityClassName"] for clique, _ in members]
        classes.append(self.clique_set.template["priorityClassName"])
        growing = [clique.most for clique, _ in members if clique.most.at]
        return Gang(
            name=group.name,
            scheduler=NAME,
            at=group.at,
            min_member=sum(pod_set.pods for pod_set in least),
            min_resources=total(pod_set.total for pod_set in least),
            pod_sets=tuple(self.pod_set(clique, clique.replicas * n) for clique, n in members),
            group=group,
            topology=self.named.topology,
            priority_classes=tuple(at for at in classes if at.text()),
            at_most=tuple(self.pod_set(clique, self.most(clique) * n) for clique, n in members),
            grows_at=max(growing, key=lambda most: most.pods).at if growing else ABSENT,
        )


def gangs_of(
    clique_set: CliqueSet, named: NamedTopology, roles: Sequence[Role], sizes: Mapping[str, int]
) -> list[Gang]:
    """Return the base gang, then a scaled gang of each group that has or can get any.

    A set with no replicas has them too, since scaling it up is not reviewed.
    """
    builder = _Builder(clique_set, named, {role.name: role for role in reversed(roles)}, sizes)
    largest = replace(builder, clique_set=_grown(clique_set)).base().group
    scaled = (builder.scaled(group) for group in clique_set.groups if group.can_scale)
    return [replace(builder.base(), largest=largest), *scaled]


def all_gangs(
    clique_set: CliqueSet, base: Gang, scaled: Sequence[Gang]
) -> Callable[[Constraint], Group] | None:
    """Return what gathers the gangs of the declared replicas, or None where there is only one."""
    scalable = [group for group in clique_set.groups if group.can_scale]

    def gathered(constraint: Constraint) -> Group:
        gangs = [replace(base.group, constraint=constraint, copies=clique_set.replicas)]
        for group, gang in zip(scalable, scaled, strict=True):
            own = gang.constraint if group.pack.at else constraint
            copies = clique_set.replicas * group.scaled
            gangs.append(replace(gang.group, constraint=own, copies=copies))
        return Group(clique_set.name, subgroups=tuple(gangs))

    return gathered if gang_count(clique_set) > 1 else None


def _grown(clique_set: CliqueSet) -> CliqueSet:
    """Count each clique at its largest, since a level binds the pods that join later too."""

    def full(cliques: tuple[Clique, ...]) -> tuple[Clique, ...]:
        return tuple(replace(each, min_available=each.most.pods) for each in cliques)

    groups = tuple(replace(group, cliques=full(group.cliques)) for group in clique_set.groups)
    return replace(clique_set, standalone=full(clique_set.standalone), groups=groups)
