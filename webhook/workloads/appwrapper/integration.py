"""AppWrapper's line in the registry, and what its own webhook refuses."""

from collections.abc import Iterator

from webhook.contracts import Adapter, Context, Operator, check
from webhook.kube.kinds import group_and_kind
from webhook.model.finding import Problem
from webhook.model.wording import quoted
from webhook.rules.structure import CONTROLLER_REFUSES
from webhook.workloads.appwrapper.components import components_of, declared_template
from webhook.workloads.appwrapper.kinds import APP_WRAPPER, SCHEMA
from webhook.workloads.appwrapper.reading import MOST_POD_SETS, POD_LABEL, Wrapper, read_wrapper


@check(CONTROLLER_REFUSES, Wrapper)
def wrapper_invalid(wrapper: Wrapper, context: Context) -> Iterator[Problem]:
    for component in components_of(wrapper.obj):
        obj = component["template"]
        if group_and_kind(obj.value) == (APP_WRAPPER.group, APP_WRAPPER.name):
            yield Problem(obj["kind"], "an AppWrapper cannot hold another", "List its components.")
        if (at := obj["metadata", "namespace"]).text() not in ("", context.namespace):
            message = f"an AppWrapper in {context.namespace} creates nothing in {quoted(at.value)}"
            yield Problem(at, message, "Leave the component's namespace out.")
        for pod_set in component["podSets"].each():
            if not declared_template(component, pod_set):
                message = f"there is no pod template at {quoted(pod_set['path'].value)}"
                yield Problem(pod_set["path"], message, "Write a path like template.spec.template.")
    at, count = wrapper.obj["spec", "components"], len(wrapper.pod_sets)
    if not count:
        hint = "Give the path and the number of each component's pods under its podSets."
        yield Problem(at, "the controller finds no pods in any component", hint)
    elif count > MOST_POD_SETS:
        message = f"the components have {count} pod sets, and an AppWrapper takes {MOST_POD_SETS}"
        # The number follows Kueue's own, which has risen, and we cannot see the release.
        yield Problem(at, message, "Use several AppWrappers.", certain=False)


# Its controller is not trusted: a component may ask for more than the wrapper shows, such as a
# second queue, or pods that its podSets leave out.
APP_WRAPPERS = Operator(
    name="appwrapper",
    kinds=(APP_WRAPPER,),
    adapters=(
        Adapter(
            APP_WRAPPER,
            SCHEMA,
            read_wrapper,
            pod_label=POD_LABEL,
            has_fixed_templates=True,
            wraps_jobs=True,
        ),
    ),
    checks=(wrapper_invalid,),
)
