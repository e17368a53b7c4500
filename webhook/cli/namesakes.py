"""Files that define one object in different ways. Which of them a cluster has is not known."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from webhook.cli.checking import Checked
from webhook.cli.manifests import Manifest
from webhook.contracts import Registry
from webhook.kube.kinds import Ref, ref_of
from webhook.model.wording import listed

Namesakes = Mapping[Ref, Sequence[Manifest]]


def namesakes_in(manifests: Sequence[Manifest], namespace: str, registry: Registry) -> Namesakes:
    by_ref = defaultdict(list)
    for each in manifests:
        if (kind := registry.kind_of(each.obj)) and (ref := ref_of(kind, each.obj, namespace)).name:
            by_ref[ref].append(each)
    return {
        ref: all_ for ref, all_ in by_ref.items() if any(m.obj != all_[0].obj for m in all_[1:])
    }


def described(ref: Ref, versions: Sequence[Manifest]) -> str:
    places = listed(each.place() for each in versions)
    return f"{ref} is defined {len(versions)} times, with different contents: {places}"


def with_each_version(
    checked: list[Checked],
    manifests: Sequence[Manifest],
    namesakes: Namesakes,
    registry: Registry,
    check: Callable[[Sequence[Manifest]], list[Checked]],
) -> list[Checked]:
    """Give a denied object another try with each version of what it may refer to."""
    contested = [each for ref, each in namesakes.items() if ref.kind not in registry.job_kinds]
    results = {id(each.manifest): each for each in checked}
    for turn in range(max(map(len, contested), default=0)):
        denied = {key for key, each in results.items() if not each.result.allowed}
        if not denied:
            break
        chosen = [versions[turn % len(versions)] for versions in contested]
        moved = set(map(id, chosen))
        needed = (
            each
            for each in manifests
            if id(each) in denied or registry.kind_of(each.obj) not in registry.job_kinds
        )
        # Of the objects with one name, the last is the one that the others find.
        for each in check([*(each for each in needed if id(each) not in moved), *chosen]):
            if id(each.manifest) in denied and each.result.allowed:
                results[id(each.manifest)] = each
    return list(results.values())
