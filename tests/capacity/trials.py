"""What gangkeeper says of a scenario, and the objects with which Kubernetes can check that."""

from copy import deepcopy
from random import Random
from typing import NamedTuple

from tests.capacity.scenarios import MUST, SHARED, Scenario, scenario_of
from tests.support import REQUIRED, TODAY, make, none_of, policy, warnings
from webhook import Request
from webhook.engine.admission import review
from webhook.engine.environment import context_of, environment_of
from webhook.model.topology import Constraint, Domain
from webhook.planning.proving import doubt_about
from webhook.structs import replace

REFUSED, PROVED, OPEN = "cannot fit", "proved", "neither"
_SIZES = range(1, 10)
_MOST_DRAWS = 4  # To find a scenario in which at least one worker can start.
_KNOWN = [
    none_of("apps/v1", "DaemonSet"),
    *(none_of("v1", kind) for kind in ("LimitRange", "ResourceQuota")),
    *(none_of("resource.k8s.io/v1", f"Resource{k}") for k in ("Slice", "Claim", "ClaimTemplate")),
]


class Trial(NamedTuple):
    scenario: Scenario
    verdict: str
    roles: dict  # The job's replica specs, as gangkeeper admits them.
    findings: tuple
    domain: Domain | None = None  # Where it is proved to start, if its pods do not say so.

    @property
    def pods(self):
        return sum(role["replicas"] for role in self.roles.values())


def _job(scenario, workers, word):
    roles = {
        name: {"replicas": workers if name == "Worker" else 1, "template": deepcopy(template)}
        for name, template in scenario.templates.items()
    }
    metadata = {"namespace": scenario.name}
    if scenario.is_by_affinity:
        metadata["annotations"] = {REQUIRED: word}
        for role in roles.values():
            role["template"]["spec"]["schedulerName"] = "yunikorn"
    return make(
        "kubeflow.org/v1",
        "PyTorchJob",
        scenario.name,
        metadata,
        spec={"pytorchReplicaSpecs": roles},
    )


def _proved_domain(gang, word, context):
    """A scheduler that looks for a domain may take any that is proved, so take the smallest."""
    topology, level = gang.topology, gang.topology.level(word)
    if doubt_about(gang, Constraint(level), context):
        return None
    root = topology.root
    for domain in sorted(root.within(level.rank), key=lambda d: len(d.nodes)) if level else ():
        alone = replace(topology, root=Domain(root.name, root.level, root.nodes, (domain,)))
        if not doubt_about(replace(gang, topology=alone), Constraint(level), context):
            return domain
    assert level is None, "the level is proved, and none of its domains is"
    return root


def _judged(scenario, environment, workers, word):
    request = Request(_job(scenario, workers, word), namespace=scenario.name)
    result = review(request, environment, TODAY)
    roles = result.object["spec"]["pytorchReplicaSpecs"]
    trial, (gang,) = Trial(scenario, OPEN, roles, result.findings), result.subject.gangs
    # On idle nodes, a misfit holds even if it only warns, because other pods could end it.
    if not result.allowed or "gang-does-not-fit" in warnings(result):
        return trial._replace(verdict=REFUSED)
    if scenario.is_by_affinity:
        is_chosen = word == "auto" and gang.constraint.required
        return trial._replace(verdict=PROVED) if is_chosen else trial
    domain = _proved_domain(gang, word, context_of(request, environment, TODAY))
    return trial._replace(verdict=PROVED, domain=domain) if domain else trial


def _environment(scenario):
    levels = [{"name": each, "nodeLabel": scenario.label(each)} for each in ("block", "rack")]
    stated = policy(
        fixedCapacity=True, topology={"levels": levels}, operators={"PyTorchJob": "none"}
    )
    return environment_of([*SHARED, *_KNOWN, *scenario.nodes, *scenario.objects, stated])


def trial_of(seed, index):
    """Faults show at the edge, so most gangs are the smallest refused or the largest proved."""
    rng = Random(f"{seed}/{index}")
    aim = rng.choice([REFUSED, REFUSED, PROVED, PROVED, PROVED, OPEN])
    for _ in range(1 if aim == REFUSED else _MOST_DRAWS):
        environment = _environment(scenario := scenario_of(rng, f"s{index}"))
        if _judged(scenario, environment, 1, "none").verdict != REFUSED:
            break
    words = ["rack", "block", "none"][rng.choice([0, 0, 1, 2]) :]
    tried = [(workers, words[0]) for workers in _SIZES] if aim == REFUSED else []
    if aim == PROVED:
        words = ["auto"] if scenario.is_by_affinity else words
        tried = [(workers, word) for word in words for workers in reversed(_SIZES)]
    aimed = (_judged(scenario, environment, *each) for each in tried)
    found = next((trial for trial in aimed if trial.verdict == aim), None)
    return found or _judged(scenario, environment, rng.randint(2, 4), words[0])


def _for_the_kubelet(spec):
    """A pod with nodeName is bound at once, and its kubelet may then refuse it.

    kube-scheduler stands in for that, without what a kubelet does not look at.
    """
    named = {"key": "metadata.name", "operator": "In", "values": [spec.pop("nodeName")]}
    spec["affinity"] = {"nodeAffinity": {MUST: {"nodeSelectorTerms": [{"matchFields": [named]}]}}}
    spec["tolerations"].append({"operator": "Exists", "effect": "NoSchedule"})
    spec.pop("topologySpreadConstraints", None)


def to_run(trial):
    """Return the cluster, and the gang's pods as Jobs, which are held to the proved domain.

    Some schedulers do that with a node selector, and others by leaving the other nodes out.
    """
    scenario, domain, jobs = trial.scenario, trial.domain, []
    nodes, selector = deepcopy(scenario.nodes), {}
    if domain and domain.level.label and scenario.chance(0.5):
        values = domain.nodes[0].labels
        selector = {key: values[key] for key in (scenario.label("block"), domain.level.label)}
        selector_matches = (n for n in nodes if selector.items() <= n["metadata"]["labels"].items())
        if len(list(selector_matches)) > len(
            domain.nodes
        ):  # A node that lacks a rack is in no block.
            selector = {}
    if domain and not selector:
        inside = {node.name for node in domain.nodes}
        for node in (each for each in nodes if each["metadata"]["name"] not in inside):
            node["spec"]["unschedulable"] = True
    for name, role in deepcopy(trial.roles).items():
        template, pods = role["template"], role["replicas"]
        template["spec"] |= {"restartPolicy": "Never", "schedulerName": "default-scheduler"}
        template["spec"]["nodeSelector"] |= selector
        if "nodeName" in template["spec"]:
            _for_the_kubelet(template["spec"])
        spec = {"parallelism": pods, "completions": pods, "template": template}
        jobs.append(make("batch/v1", "Job", name.lower(), {"namespace": scenario.name}, spec=spec))
    scenario.rng.shuffle(jobs)
    return [*nodes, *scenario.objects], jobs
