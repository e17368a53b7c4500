"""A PodCliqueSet's constraint. Grove lets none change, so it is chosen on CREATE only."""

from webhook.contracts import Context, View
from webhook.kube.fields import Field, Json
from webhook.model.topology import Constraint
from webhook.model.workload import Injection, Place
from webhook.planning.topology_request import request_of
from webhook.record.injection import restored, with_values
from webhook.workloads.grove.bindings import Form, form_of, topology_of_set, written_name
from webhook.workloads.grove.reading import nameless_packs
from webhook.workloads.grove.rules import Expanded
from webhook.workloads.grove.template import read_set


def inject_constraint(view: View, context: Context) -> Injection:
    """Write the set's constraint, or else the topology's name where a constraint lacks it."""
    base, clique_set = view.chosen, view.workload.part(Expanded).clique_set
    name = base.topology.name
    if base.constraint.is_set and clique_set.cliques and not clique_set.pack.at:
        form = form_of(clique_set, context.cluster)
        return {Place(clique_set.pack.at.path): _written(base.constraint, name, form)}
    if not name or topology_of_set(clique_set, context).topology.support.obstacle:
        return {}
    return {Place(pack.written.name.path): name for pack in nameless_packs(clique_set, context)}


def _written(constraint: Constraint, name: str, form: Form) -> Json:
    levels = {"required": constraint.required, "preferred": constraint.preferred}
    pack = {key: level.name for key, level in levels.items() if level}
    named = {} if form is Form.DOMAIN else {"topologyName": name}
    return named | ({"pack": pack} if form is Form.PACK else {"packDomain": pack["required"]})


def restore_constraint(new: Field, old: Field, context: Context) -> Json:
    """Put back the old constraint whatever we would choose today, as Grove refuses a change."""
    was, obj = read_set(old), new.mapping()
    if request_of(new, context).levels:
        obj = restored(obj, old.value, [was.pack.at.path])
    if (name := written_name(was)) and not nameless_packs(was, context):
        nameless = nameless_packs(read_set(Field(obj)), context)
        obj = with_values(obj, {pack.written.name.path: name.text() for pack in nameless})
    return obj
