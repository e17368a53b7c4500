"""What Kubernetes refuses in a pod, once the operator has added its own part."""

import re
from collections.abc import Iterator
from itertools import islice

from webhook.contracts import Context, check
from webhook.kube.pod_fields import is_abridged
from webhook.kube.refusals import Refusal, refusal, required
from webhook.kube.spec_validation import metadata_refusals, spec_refusals
from webhook.model.finding import Problem, Unknown
from webhook.model.wording import listed, quoted, suggestion
from webhook.model.workload import Role
from webhook.rules.launch.reading import MOST_ITEMS, Launch, mounts_of
from webhook.rules.pods import POD_SPEC_INVALID, refused
from webhook.structs import replace

_MOST_REFUSALS = 32
_MOST_SUGGESTED = 32
# Well-known webhooks add these volumes to a pod before Kubernetes validates it.
_INJECTED = (
    "(vault-secrets|istio-|istiod-|linkerd-|gke-gcsfuse-|gcsfuse-|aws-iam-token"
    "|eks-pod-identity-token|azure-identity-token)"
)


@check(POD_SPEC_INVALID, Launch)
def template_invalid(launch: Launch, _: Context) -> Iterator[Problem]:
    has_pods = launch.pods > 0 and not launch.workload.is_template
    found = ((role, each) for role in launch.roles for each in _refusals(role, launch))
    for role, each in islice(found, _MOST_REFUSALS):
        problem = refused(each)
        if has_pods and not role.pods:  # The rest of the job runs without this role.
            hint = f"{problem.hint} This matters once that part of the job is given pods."
            problem = replace(problem, hint=hint, certain=False, effect="runs-otherwise")
        yield problem
    if len(launch.roles) < len(launch.written_roles):
        raise Unknown(f"the pods have over {MOST_ITEMS:,} variables, arguments and mounts")


def _refusals(role: Role, launch: Launch) -> Iterator[Refusal]:
    yield from spec_refusals(role.pod)
    yield from (each for each in metadata_refusals(*role.pod_metadata.sides) if not each.at.origin)
    yield from _mounts_without_volumes(role, launch)
    if role.spec.origin:
        return
    allowed, policy = launch.wiring.restart_policies_of(role), role.spec["restartPolicy"]
    is_whole = not is_abridged(role.spec)
    if allowed and policy.text() not in allowed and (policy or is_whole):
        reason = f"the restartPolicy of {role.name} cannot be {quoted(policy.text('Always'))}"
        yield refusal(policy, reason, f"Use one of: {listed(filter(None, allowed))}.")
    # A job can give its runtime's containers an image, and so can an operator that we do not know.
    if is_whole and launch.wiring.is_known and not launch.workload.is_template:
        for container in role.pod.containers:
            if container.at and not container.at.text_at("image"):
                yield from required(container.at["image"], f"container {quoted(container.name)}")


def _mounts_without_volumes(role: Role, launch: Launch) -> Iterator[Refusal]:
    if not (mounts := mounts_of(role.pod)):
        return
    declared = {volume.text_at("name") for volume in role.pod.by_name("volumes")}
    known = {"", *declared, *launch.wiring.volumes_of(role)}
    is_open = launch.workload.is_template or not launch.wiring.is_known
    for (container, _), mount in mounts.items():
        if (name := mount.text_at("name")) not in known and not re.match(_INJECTED, name):
            reason = (
                f"container {quoted(container)} mounts {quoted(name)}, and no volume has that name"
            )
            names = sorted(filter(None, declared))[:_MOST_SUGGESTED]
            fix = suggestion(name, names, "Add it to the pod's volumes, or remove the mount.")
            yield Refusal(mount["name"], name, reason, fix, is_open)
