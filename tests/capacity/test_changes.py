"""What is remembered from one state of the cluster never shows in the next."""

from tests.capacity.builders import MISFIT, daemon_set
from tests.support import TODAY, node, pod_group
from webhook import Request, environment_of, review
from webhook.cluster.core import NODE
from webhook.kube.kinds import ref_of
from webhook.structs import replace


def test_a_changed_node_is_measured_again_and_the_others_are_remembered():
    def fits(environment):
        result = review(Request(pod_group(2, {"cpu": "15"})), environment, TODAY)
        return MISFIT not in {each.rule for each in result.findings}

    def changed(environment, node):
        cluster = environment.cluster.with_objects({ref_of(NODE, node): node})
        return replace(environment, cluster=cluster)

    def sized(name, cpu):
        return node(name, room={"cpu": cpu})

    first = environment_of([sized("a", "16"), sized("b", "16"), daemon_set(cpu="1")])
    smaller = changed(first, sized("b", "15"))
    states = (first, smaller, changed(smaller, sized("c", "16")), smaller, first)
    assert [fits(each) for each in states] == [True, False, True, False, True]
