"""The words that the text and the page of `status` share."""

from collections import Counter
from collections.abc import Iterable

from webhook.cli.kind_names import spoken_kind
from webhook.cli.reports.waiting import spoken_age
from webhook.overview.gpus import spoken
from webhook.overview.installation import Installed
from webhook.overview.quotas import Overpromise
from webhook.overview.stalls import Stall


def job_name(stall: Stall) -> str:
    return f"{spoken_kind(stall.ref.kind)}/{stall.ref.name}"


def waited(stall: Stall) -> str:
    return spoken_age(stall.waited)


def causes(stalls: Iterable[Stall]) -> str:
    counts = Counter(each.reason.cause for each in stalls)
    return ", ".join(f"{count} {cause}" for cause, count in counts.most_common())


def bound(gpus: float | None) -> str:
    return "-" if gpus is None else spoken(gpus)


def overpromised(each: Overpromise) -> str:
    flavor = f" of flavor {each.flavor}" if each.flavor else ""
    return (
        f"The quotas of {each.scheduler}'s queues promise {spoken(each.promised)} {each.resource}"
        f"{flavor}, and the nodes have {spoken(each.on_nodes)}."
    )


def release(each: Installed) -> str:
    name = f"{each.project} {each.version}".rstrip()
    return f"{name} (unsupported: use {each.supported})" if each.is_outside else name
