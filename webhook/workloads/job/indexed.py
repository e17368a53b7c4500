"""An Indexed Job with all its pods at once on devices, which is a gang with no operator.

The test is here twice: for the engine, and in CEL for the API server.
"""

from webhook.kube.fields import Field
from webhook.kube.quantity import ZERO
from webhook.kube.resources import amount

# The API server gives up on a condition that costs too much. So it sends a Job with more
# containers than this, or with more limits in one, without looking at them.
_MOST = 64

ON_DEVICES_AT_ONCE = f"""object.spec.?completionMode.orValue("") == "Indexed"
&& object.spec.?completions.orValue(1) > 1
&& object.spec.?completions.orValue(1) <= object.spec.?parallelism.orValue(1)
&& [object.spec.template.spec].exists(pod, size(pod.?resourceClaims.orValue([])) > 0
  || [pod.?containers.orValue([]), pod.?initContainers.orValue([])].exists(cs,
    size(cs) > {_MOST} || cs.map(c, c.?resources.?limits.orValue({{}})).exists(limits,
      size(limits) > {_MOST} || limits.exists(k, k.contains("/") && limits[k] != "0"))))"""


def is_on_devices_at_once(spec: Field) -> bool:
    return (
        spec["completionMode"].text() == "Indexed"
        and 1 < spec["completions"].integer(1) <= spec["parallelism"].integer(1)
        and _takes_devices(spec["template", "spec"])
    )


def _takes_devices(pod: Field) -> bool:
    """Only a device has a slash in its name, and Kubernetes requires a limit for each."""
    containers = (*pod["containers"].each(), *pod["initContainers"].each())
    limits = (item for each in containers for item in each["resources", "limits"].mapping().items())
    return bool(pod["resourceClaims"].each()) or any(
        "/" in name and amount(count) != ZERO for name, count in limits
    )
