"""The releases that a cluster runs, and what is wrong with gangkeeper's own installation."""

import re
from collections.abc import Iterator, Sequence

from webhook.cluster.deployments import (
    DEPLOYMENT,
    OF_PROJECTS,
    REPORTER,
    WEBHOOK,
    Deployment,
    deployments_named,
)
from webhook.cluster.registrations import REGISTRATION, our_webhooks
from webhook.cluster.releases import SUPPORTED, Project
from webhook.cluster.state import ClusterState, Stored
from webhook.contracts import Context
from webhook.definitions.schema import GANG_KIND
from webhook.definitions.validation import definitions_in
from webhook.engine.environment import Environment
from webhook.kube.fields import Field
from webhook.model.wording import listed
from webhook.policy.model import Policy
from webhook.registry import BUILT_IN
from webhook.structs import Struct

_MINOR = re.compile(r"([0-9]{1,4})\.([0-9]{1,4})")
_MEANT_TO_FAIL_OPEN = "validate-fail-open.gangkeeper.dev"


class Installed(Struct, frozen=True):
    project: str
    version: str  # Its image's tag. Empty if only its CRDs were seen.
    supported: str
    is_outside: bool  # It is known to be none of the supported releases.


def releases_in(context: Context, kubernetes: str) -> list[Installed]:
    found: list[Installed] = []
    for project in SUPPORTED:
        names = OF_PROJECTS.get(project.name, ())
        tags = [each.tag for each in deployments_named(names, context.cluster.state)]
        tags += [kubernetes] if kubernetes and project.name == "Kubernetes" else []
        is_too_old = bool(project.is_too_old and project.is_too_old(context.cluster))
        found += (
            Installed(project.name, tag, project.releases, is_too_old or _is_outside(tag, project))
            for tag in dict.fromkeys(tags or [""] * is_too_old)
        )
    return found


def _is_outside(version: str, project: Project) -> bool:
    def minors(text: str) -> list[tuple[int, int]]:
        return [(int(major), int(minor)) for major, minor in _MINOR.findall(text)]

    ends = minors(project.releases)
    return any(not ends[0] <= each <= ends[-1] for each in minors(version)[:1])


def faults_of(environment: Environment, jobs: Sequence[Stored]) -> Iterator[str]:
    state = environment.cluster
    webhooks = our_webhooks(state)
    if state[REGISTRATION].complete and not webhooks:
        yield "No ValidatingWebhookConfiguration calls gangkeeper, so no job is reviewed."
    yield from _of_registration(webhooks, jobs, environment)
    yield from _of_deployments(state) if webhooks and state[DEPLOYMENT].complete else ()
    for policy in environment.policies:
        yield from _of_policy(policy)
    for each in definitions_in(state[GANG_KIND], BUILT_IN.kinds.values()):
        if each.fault:
            yield f"The GangKind of {each.kind} cannot be used: {each.fault}."


def _of_registration(
    webhooks: list[Field], jobs: Sequence[Stored], environment: Environment
) -> Iterator[str]:
    """A snapshot keeps only some of these fields, so one that is absent is no fault."""

    def named(found: Iterator[Field]) -> str:
        names = [each["name"].text() for each in found]
        return listed(names) if names else ""

    lax = (w for w in webhooks if w["failurePolicy"].value == "Ignore")
    if names := named(each for each in lax if each["name"].value != _MEANT_TO_FAIL_OPEN):
        yield f"No limit holds while gangkeeper is down: failurePolicy is Ignore in {names}."
    if names := named(
        w for w in webhooks if w["clientConfig"] and not w["clientConfig", "caBundle"]
    ):
        yield f"The API server cannot call gangkeeper: there is no caBundle in {names}."
    rules = [rule for each in webhooks for rule in each["rules"].each()]
    sent = {(g, r) for e in rules for g in e["apiGroups"].texts() for r in e["resources"].texts()}
    kinds = {job.ref.kind for job in jobs if environment.registry.handler_for(job.obj)}
    if rules and (unsent := [k.resource for k in kinds if (k.group, k.plural) not in sent]):
        yield f"These kinds have jobs, and are not sent to gangkeeper: {listed(sorted(unsent))}."


def _of_deployments(state: ClusterState) -> Iterator[str]:
    def short(each: Deployment) -> str:
        return f"Deployment {each.place} has {each.available} of {each.replicas} pods available"

    for each in deployments_named([WEBHOOK], state):
        if each.available < max(each.replicas, 1):
            yield f"{short(each)}{'' if each.available else ', so no job can be reviewed'}."
    reporters = deployments_named([REPORTER], state)
    if not any(each.available for each in reporters):
        cause = next(map(short, reporters), f"There is no Deployment {REPORTER}")
        yield f"{cause}, so gangs that wait get no Events."


def _of_policy(policy: Policy) -> Iterator[str]:
    name = f"GangPolicy {policy.name}"
    if policy.fault:
        yield f"{name} is not in force as written: {policy.fault}."
    if policy.settings.get("builtinMode") == "audit":
        yield f"{name} has builtinMode: audit, so jobs that can never start are let in."
    if policy.settings.get("mutate") is False:
        yield f"{name} has mutate: false, so jobs get no defaults."
