"""The reasons for which the API server refuses a pod's volumes."""

from collections.abc import Iterator

from webhook.kube.fields import Field
from webhook.kube.refusals import (
    SHORT_NAME,
    Refusal,
    distinct,
    one_choice,
    one_of,
    refusal,
    relative,
    required,
    required_as,
    within,
)
from webhook.kube.resources import amount

# The usual sources, with the fields that each needs. A volume with no source is an emptyDir.
_SOURCES = {
    "configMap": ("name",),
    "csi": ("driver",),
    "downwardAPI": (),
    "emptyDir": (),
    "ephemeral": ("volumeClaimTemplate",),
    "hostPath": ("path",),
    "image": (),
    "nfs": ("server", "path"),
    "persistentVolumeClaim": ("claimName",),
    "projected": (),
    "secret": ("secretName",),
}
_PATH_TYPES = (
    *("", "Directory", "DirectoryOrCreate", "File", "FileOrCreate"),
    *("Socket", "CharDevice", "BlockDevice"),
)
_ACCESS_MODES = ("ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod")
_PROJECTED = ("configMap", "secret", "downwardAPI", "serviceAccountToken")
_ALL_RIGHTS = 0o777


def volume_refusals(volumes: Field) -> Iterator[Refusal]:
    each = volumes.each()
    for at in each:
        yield from required_as(SHORT_NAME, at["name"], "a volume")
        sources = [source for key, source in at.entries().items() if key in _SOURCES]
        if len(sources) > 1:
            reason = f"a volume has both {sources[0].path[-1]} and {sources[1].path[-1]}"
            yield refusal(sources[1], reason, 'Keep one, or start another volume with "- name:".')
        for source in sources:
            if source.mapping():  # Of most sources, a snapshot keeps only the kind.
                yield from _source(source, str(source.path[-1]))
    yield from distinct((at["name"] for at in each), "volumes")


def _source(at: Field, kind: str) -> Iterator[Refusal]:
    where = f"the {kind} of a volume"
    for key in _SOURCES[kind]:
        yield from required(at[key], where)
    match kind:
        case "emptyDir" if (size := at["sizeLimit"]) and amount(size.value) is None:
            yield refusal(size, f"the sizeLimit in {where} is no size", "Write one such as 64Gi.")
        case "hostPath":
            yield from one_of(at["type"], _PATH_TYPES, where)
            if ".." in at["path"].text().split("/"):
                yield refusal(at["path"], f'the path in {where} has ".."', "Write it without.")
        case "nfs" if at["path"].text()[:1] not in ("", "/"):
            yield refusal(at["path"], f"the path in {where} is relative", 'Start it with "/".')
        case "configMap" | "secret" | "downwardAPI":
            yield from _files(at, where)
        case "projected":
            yield from _projected(at, where)
        case "ephemeral" if at["volumeClaimTemplate"]:
            yield from _claim(at["volumeClaimTemplate", "spec"])


def _files(at: Field, where: str) -> Iterator[Refusal]:
    for mode in (at["defaultMode"], *(item["mode"] for item in at["items"].each())):
        if isinstance(mode.value, int) and not 0 <= mode.value <= _ALL_RIGHTS:
            fix = "Write it with a leading zero, as in 0755, or in decimal, as in 493."
            yield refusal(mode, f"the {mode.path[-1]} in {where} is not from 0 to 0777", fix)
    for item in at["items"].each():
        if at.path[-1] != "downwardAPI":
            yield from required(item["key"], f"an item in {where}")
        yield from required(item["path"], f"an item in {where}")
        yield from relative(item["path"], f"an item in {where}")


def _projected(at: Field, where: str) -> Iterator[Refusal]:
    yield from _files(at, where)
    for source in at["sources"].each():
        if source.entries():
            yield from one_choice(source, _PROJECTED, f"a source in {where}")
        for each in filter(None, (source["configMap"], source["secret"])):
            yield from required(each["name"], f"a source in {where}")
            yield from _files(each, where)
        if token := source["serviceAccountToken"]:
            yield from required(token["path"], "a serviceAccountToken")
            yield from within(token["expirationSeconds"], 600, 2**32, "a serviceAccountToken")


def _claim(spec: Field) -> Iterator[Refusal]:
    where = "a volumeClaimTemplate"
    yield from required(spec["accessModes"], where)
    for mode in spec["accessModes"].each():
        yield from one_of(Field(mode.value, mode.path[:-1], mode.origin), _ACCESS_MODES, where)
    yield from required(spec["resources", "requests", "storage"], where)
