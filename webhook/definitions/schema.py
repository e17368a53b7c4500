"""The GangKind JSON Schema, and the CRD that is made from it."""

from webhook.kube.fields import Json
from webhook.kube.kinds import Kind, Ref
from webhook.policy.schema import GANG_POLICY, crd_of
from webhook.schemas import vocabulary as v

GANG_KIND = Kind(
    GANG_POLICY.group,
    ("v1alpha1",),
    "GangKind",
    "gangkinds",
    trim=GANG_POLICY.trim,
    is_optional=True,
)
EVERY_GANG_KIND = Ref(GANG_KIND, "", "")
# These say how jobs are reviewed, so no policy applies to them and no manifest puts them in force.
OWN_KINDS = (GANG_POLICY, GANG_KIND)

_WORD = "[a-z]([-a-z0-9]*[a-z0-9])?"
_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_KEY = "[A-Za-z0-9_][A-Za-z0-9_-]*"
_PATH = rf"{_KEY}(\.{_KEY})*"


def _mapping(**fields: Json | v.Required) -> Json:
    return {**v.closed(**fields), "additionalProperties": False}


def gang_kind_schema(notes_under: str = "description") -> Json:
    """`notes_under` is the keyword that holds the sentence about each text."""

    def text(pattern: str, note: str) -> Json:
        return {**v.STRING, "pattern": f"^({pattern})$", "maxLength": 253, notes_under: note}

    def path(what: str) -> Json:
        return text(_PATH, f"Give the path of {what}, as keys with dots between them.")

    role = _mapping(
        name=text("[A-Za-z0-9][A-Za-z0-9_-]*", "Name the role in letters, digits and dashes."),
        each=path("a list or a map that has one role in each item"),
        nameAt=path("the role's name"),
        template=v.Required(path("the pod template")),
        count=path("the number of pods"),
        maxCount=path("the number of pods that the role can grow to"),
    )
    version = text(_WORD, "Give a version that has these paths, such as v1.")
    spec = _mapping(
        group=v.Required(
            text(rf"{_LABEL}(\.{_LABEL})+", "Give the group of a CRD, such as example.com.")
        ),
        versions=v.Required({**v.list_of(version), "minItems": 1, "maxItems": 16}),
        kind=v.Required(text("[A-Z][A-Za-z0-9]*", "Give the kind as a manifest writes it.")),
        resource=v.Required(text(_WORD, "Give the kind's plural in lower case, such as sweeps.")),
        suspend=path("the boolean that keeps the job from creating pods"),
        server={**v.BOOLEAN, notes_under: "Its objects run until deleted, so no run time binds."},
        roles=v.Required({**v.list_of(role), "minItems": 1, "maxItems": 16}),
    )
    return _mapping(
        apiVersion=v.one_of(GANG_KIND.api_version),
        kind=v.one_of(GANG_KIND.name),
        metadata={"type": "object"},
        spec=v.Required(spec),
    )


def gang_kind_crd() -> Json:
    return crd_of(GANG_KIND, gang_kind_schema(), [("Kind", "string", ".spec.kind")])
