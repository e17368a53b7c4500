"""A PodCliqueSet as the rules see it, and the constraint that it is to have."""

from webhook.contracts import Context, Subject
from webhook.kube.fields import ABSENT, Field
from webhook.model.annotations import TOPOLOGY_PREFERRED
from webhook.model.finding import Problem
from webhook.model.gang import Gang
from webhook.model.topology import Dialect
from webhook.policy.validation import AUTO
from webhook.rules.topology import Choice
from webhook.rules.values import Count
from webhook.systems.choosing import choose, only_policy_prefers
from webhook.systems.grove.bindings import Form, fabric_of_set, form_of, written_name
from webhook.systems.grove.gangs import admitted_pods, full_base_gang, gangs_of, scheduler_of
from webhook.systems.grove.kinds import BINDING
from webhook.systems.grove.rules import Expanded
from webhook.systems.grove.template import CliqueSet, Pack, read_set
from webhook.systems.kai.fabric import (
    Fabric,
    Nameless,
    Placed,
    Reference,
    obstructed,
    unknown_words,
    unsettled,
    without_stranding,
)
from webhook.systems.kai.kinds import PREEMPTIBILITY_LABEL, SCHEDULER_NAME
from webhook.systems.kai.queues import PREEMPTIBLE, Charged


def choice_for(clique_set: CliqueSet, base: Gang, context: Context) -> Choice:
    """The constraint at the top of the set."""
    topology = base.topology._replace(dialect=_dialect(clique_set, base.topology.dialect, context))
    base = without_stranding(base._replace(topology=topology), clique_set.obj, context)
    choice = choose(base, clique_set.obj, context)
    if clique_set.pack.at or not choice.constraint.is_set:
        return choice
    return _giving_way(choice, base, clique_set.obj)


def _dialect(clique_set: CliqueSet, at_best: Dialect, context: Context) -> Dialect:
    scheduler, form = scheduler_of(clique_set, context), form_of(clique_set, context.cluster)
    is_elsewhere = scheduler not in ("", SCHEDULER_NAME)
    if (is_elsewhere or form is Form.NONE) and only_policy_prefers(clique_set.obj, context):
        return Dialect()
    if is_elsewhere:
        why = f"Grove passes no constraint on to {scheduler}"
        return obstructed(why, f"Use schedulerName: {SCHEDULER_NAME}.")
    if form is Form.NONE:
        return obstructed("this version of Grove has no levels", "Upgrade Grove.")
    return at_best if form is Form.PACK else at_best._replace(preferred=False, both=False)


def _giving_way(choice: Choice, base: Gang, obj: Field) -> Choice:
    """Grove refuses a set that prefers a tighter level than a part, so a guess gives way."""
    wanted, bound = choice.constraint, choice.constraint.preferred
    inner = filter(None, (group.constraint.preferred for group in base.group.walk()))
    is_spelt_out = obj["metadata", "annotations", TOPOLOGY_PREFERRED].text(AUTO).strip() != AUTO
    if is_spelt_out or bound is None or all(level.rank <= bound.rank for level in inner):
        return choice
    if wanted.required:
        return choice._replace(constraint=wanted._replace(preferred=None))
    message = f"{bound.name} cannot be preferred: a part of the set prefers a wider level"
    hint = "Write the set's topologyConstraint yourself."
    return Choice(unmet=(Problem(wanted.at, message, hint, policy=wanted.policy),))


def nameless_packs(clique_set: CliqueSet, context: Context) -> list[Pack]:
    """Those that need a topologyName, and neither have nor inherit one."""
    if form_of(clique_set, context.cluster) in (Form.NONE, Form.DOMAIN):
        return []
    return [
        pack
        for pack, *above in clique_set.lineages()
        if pack.placement.levels and not any(each.placement.name.text() for each in (pack, *above))
    ]


def _topology_parts(clique_set: CliqueSet, fabric: Fabric, context: Context) -> list[object]:
    words = [at for pack in clique_set.packs for at in pack.placement.levels]
    parts: list[object] = [
        unknown_words(words, fabric, context),
        unsettled(clique_set.obj, fabric.topology, context),
    ]
    if (name := written_name(clique_set)) and (kind := fabric.topology.defined_by):
        parts.append(Reference(kind, name))
    # Where the bindings are known, gangkeeper may have a name to fill in.
    certain = context.cluster[BINDING].complete or not context.policy.mutates
    nameless = nameless_packs(clique_set, context)
    return parts + [Nameless(pack.placement, certain) for pack in nameless]


def _priority_class(clique_set: CliqueSet, gang: Gang) -> Field:
    """The set's, or else the one that its pods agree on."""
    own, named = clique_set.template["priorityClassName"], gang.priority_classes
    return own if own.text() or len({at.text() for at in named}) != 1 else named[0]


def read_clique_set(obj: Field, context: Context) -> Subject:
    clique_set = read_set(obj)
    fabric, pods = fabric_of_set(clique_set, context), admitted_pods(clique_set, context)
    base, *scaled = gangs_of(clique_set, fabric, pods, context)
    choice = choice_for(clique_set, full_base_gang(clique_set, fabric, pods), context)
    if choice.constraint.is_set and choice.constraint.ranks == base.constraint.ranks:
        base = base.constrained(choice.constraint)  # It says who asked for it.

    parts = [Expanded(clique_set, fabric), choice, *_topology_parts(clique_set, fabric, context)]
    parts += (each.pod for each in pods.values())
    parts.append(Count(obj["spec", "replicas"], 0))
    for clique in clique_set.cliques:
        spec = clique.at["spec"]
        parts += (Count(spec["replicas"], 0), Count(spec["minAvailable"], 1))
    for group in clique_set.groups:
        parts += (Count(group.at["replicas"], 1), Count(group.at["minAvailable"], 1))
    if base.queue:
        # Only older versions pass the label on, so it can excuse a gang but not accuse it.
        label = obj["metadata", "labels", PREEMPTIBILITY_LABEL]
        excuse = label if label.value == PREEMPTIBLE else ABSENT
        parts.append(Charged(base, excuse, _priority_class(clique_set, base)))
        parts += (Placed(gang) for gang in (base, *scaled))
    return Subject((base, *scaled), tuple(parts))
