import pytest

from tests.schedulers.volcano.builders import volcano_config
from tests.support import (
    GPU,
    errors,
    finding,
    make,
    pod_group,
    policy,
    queue,
    reviewed,
    rules_of,
    warnings,
)
from webhook.kube.patch import put, update

EIGHT = {GPU: 8}


def subgroup(size=2, count=1, **fields):
    return {
        "name": "tp",
        "subGroupSize": size,
        "minSubGroups": count,
        "matchLabelKeys": ["shard"],
        **fields,
    }


def hard(tier):
    return {"mode": "hard", "highestTierAllowed": tier}


def resources(result):
    return result.object["spec"]["minResources"]


def test_missing_keys_are_filled_and_written_ones_keep_their_spelling():
    written = {"memory": "1.5Gi", "count/pods": 3}
    result = reviewed(pod_group(3, {"cpu": 0.1, "memory": "512Mi", GPU: 0}, minResources=written))
    assert resources(result) == {**written, "cpu": "300m"}
    assert result.findings == ()


def test_above_the_product_is_a_warning_and_no_resources_an_info():
    assert warnings(reviewed(pod_group(2, EIGHT, minResources={GPU: "24"}))) == [
        "min-resources-too-high"
    ]
    assert rules_of(reviewed(pod_group()), "info") == ["min-resources-absent"]


def test_an_unedited_product_follows_a_resize_and_an_edited_one_does_not():
    old = reviewed(pod_group(2, {"cpu": 1, **EIGHT}, minResources={"cpu": "5"})).object
    assert resources(reviewed(put(old, ("spec", "minMember"), 4), old=old)) == {
        "cpu": "5",
        GPU: "32",
    }
    edited = put(put(old, ("spec", "minMember"), 4), ("spec", "minResources", GPU), "20")
    assert errors(reviewed(edited, old=old)) == ["min-resources-too-low"]


def test_another_controllers_group_is_validated_and_never_changed():
    vcjob = make("batch.volcano.sh/v1alpha1", "Job", "train")
    result = reviewed(pod_group(2, EIGHT, owner=vcjob, networkTopology={}, queue="no"), queue())
    assert (result.patch, errors(result)) == ([], ["queue-missing"])


def test_a_status_write_passes_unpatched_even_with_respelt_quantities():
    old = pod_group(2, EIGHT, minResources={"cpu": 8}, queue="gone", networkTopology={})
    written = {**put(old, ("spec", "minResources", "cpu"), "8"), "status": {"phase": "Running"}}
    result = reviewed(written, queue(), old=old)
    assert (result.allowed, result.patch) == (True, [])


@pytest.mark.parametrize(
    ("group", "rule"),
    [
        (pod_group(-1), "count-invalid"),
        (pod_group(minTaskMember={"a": -1}), "count-invalid"),
        (pod_group(minResources={"cpu": "-1"}), "quantity-invalid"),
        (pod_group(minResources={"cpu": "1e1.5"}), "quantity-invalid"),
        (pod_group(per_pod={"cpu": "lots"}), "quantity-invalid"),
        (pod_group(per_pod=[1]), "pod-resources-annotation-invalid"),
        (pod_group(4, minResources={"pods": "2"}), "min-resources-too-low"),
        (pod_group(3, subGroupPolicy=[subgroup(2, 2)]), "min-member-below-subgroups"),
        (pod_group(subGroupPolicy=[subgroup(matchLabelKeys=[])]), "subgroup-matches-nothing"),
        (
            pod_group(
                subGroupPolicy=[
                    subgroup(
                        labelSelector={
                            "matchExpressions": [{"key": "shard", "operator": "DoesNotExist"}]
                        }
                    )
                ]
            ),
            "subgroup-matches-nothing",
        ),
        (
            pod_group(networkTopology=hard(1), subGroupPolicy=[subgroup(networkTopology=hard(2))]),
            "subgroup-wider-than-group",
        ),
        (
            pod_group(
                subGroupPolicy=[subgroup(networkTopology={**hard(1), "highestTierName": "rack"})]
            ),
            "tier-number-and-name",
        ),
        (pod_group("four"), "structure-invalid"),
    ],
)
def test_a_group_that_contradicts_itself_is_denied(group, rule):
    assert errors(reviewed(group)) == [rule]


def test_coscheduling_refuses_keys_that_no_node_can_have():
    group = {
        **pod_group(minResources={"requests.cpu": "1", "pods": "2"}),
        "apiVersion": "scheduling.x-k8s.io/v1alpha1",
    }
    assert errors(reviewed(group)) == ["min-resources-key-unsatisfiable"]


@pytest.mark.parametrize("api_version", ["scheduling.k8s.io/v1alpha2", "example.com/v1", "v1"])
def test_a_pod_group_of_another_api_group_passes_untouched(api_version):
    result = reviewed({**pod_group(-1, EIGHT), "apiVersion": api_version})
    assert (result.patch, result.findings) == ([], ())


@pytest.mark.parametrize(
    ("state", "allowed"), [(None, True), ("Open", True), ("Closing", False), ("Closed", False)]
)
def test_a_queue_without_a_status_is_not_closed(state, allowed):
    assert reviewed(pod_group(), queue(state=state)).allowed == allowed


def test_a_parent_queue_names_its_leaves():
    tree = [
        queue("root"),
        queue("org"),
        queue("mid", parent="org"),
        queue("a", parent="mid"),
        queue("b", parent="org"),
        volcano_config(hierarchy=True),
    ]
    assert (
        finding(reviewed(pod_group(queue="org"), *tree), "queue-not-leaf").hint
        == "Use one of its leaves."
    )
    assert errors(reviewed(pod_group(queue="root"), *tree)) == ["queue-not-leaf"]


def test_an_ancestors_capability_binds_and_equal_fits():
    tree = [queue("org", capability={GPU: "16", "cpu": "0"}), queue("a", parent="org")]
    assert reviewed(pod_group(2, {"cpu": 1, **EIGHT}, queue="a"), *tree).allowed
    message = finding(reviewed(pod_group(3, EIGHT, queue="a"), *tree), "queue-too-small").message
    assert all(word in message for word in ("24", "16", '"org"'))
    assert not reviewed(pod_group(1, EIGHT), queue(capability={GPU: "0"})).allowed


def test_a_cycle_or_a_malformed_queue_denies_nothing():
    assert reviewed(
        pod_group(queue="c"), queue("a", parent="b"), queue("b", parent="a"), queue("c", parent="a")
    ).allowed
    assert reviewed(pod_group(queue="a"), queue("a", capability=[1])).allowed


def test_unknown_queues_are_skipped_not_missing():
    result = reviewed(pod_group(queue="research"))
    assert result.allowed
    assert "queue-missing" in {skipped.rule for skipped in result.skipped}


def test_the_policys_queue_replaces_the_crds_default_and_survives_a_replace():
    cluster = policy(defaults={"queue": "research"})
    written = pod_group(queue="default")
    stored = reviewed(written, cluster).object
    assert stored["spec"]["queue"] == "research"
    assert (
        reviewed(update(written, ("metadata", "labels"), {"a": "b"}), cluster, old=stored).object[
            "spec"
        ]["queue"]
        == "research"
    )
    assert reviewed(pod_group(queue="mine"), cluster).patch == []
