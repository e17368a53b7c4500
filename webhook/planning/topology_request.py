"""Which levels are asked of gangkeeper. An object's annotations win over the policy's default."""

from webhook.contracts import Context
from webhook.kube.fields import Field
from webhook.model.annotations import TOPOLOGY_REQUESTS
from webhook.model.topology import Source
from webhook.policy.validation import NONE
from webhook.structs import Struct


class RequestedLevel(Struct, frozen=True):
    word: str  # A level, a tier number, auto or none.
    at: Field
    policy: str = ""


class TopologyRequest(Struct, frozen=True):
    source: Source
    required: RequestedLevel | None
    preferred: RequestedLevel | None

    @property
    def stated(self) -> list[RequestedLevel]:
        return [each for each in (self.required, self.preferred) if each]

    @property
    def levels(self) -> list[RequestedLevel]:
        """Return those that ask for a level, rather than for none."""
        return [each for each in self.stated if each.word != NONE]

    @property
    def is_mere_default_preference(self) -> bool:
        """Return whether no more is asked for than what a policy prefers."""
        return self.source == "policy" and self.required not in self.levels


def request_of(obj: Field, context: Context) -> TopologyRequest:
    """Either annotation replaces both of the policy's levels."""
    places = [obj["metadata", "annotations", key] for key in TOPOLOGY_REQUESTS]
    if any(places):
        words = (RequestedLevel(at.text().strip(), at) if at else None for at in places)
        return TopologyRequest("annotation", *words)
    settings = map(context.policy.setting, ("topology.required", "topology.preferred"))
    words = (
        RequestedLevel(setting.value, at, setting.policy) if setting.value else None
        for at, setting in zip(places, settings, strict=True)
    )
    return TopologyRequest("policy", *words)
