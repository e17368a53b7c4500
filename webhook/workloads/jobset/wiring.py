"""What JobSet gives its pods."""

from collections.abc import Iterable

from webhook.kube.fields import Field
from webhook.model.wiring import Wiring
from webhook.model.workload import EACH_ROLE, Role


def jobset_wiring(spec: Field, roles: Iterable[Role]) -> Wiring:
    claims = (
        each for one in spec["volumeClaimPolicies"].each() for each in one["templates"].each()
    )
    has_names = spec["network", "enableDNSHostnames"].value is not False
    return Wiring(
        volumes={EACH_ROLE: [each["metadata", "name"].text() for each in claims]},
        restart_policies={EACH_ROLE: ("", "Never", "OnFailure")},
        needs_dns={role.name for role in roles} if has_names else (),
    )
