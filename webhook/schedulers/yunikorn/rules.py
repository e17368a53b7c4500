"""Rules about a job as one YuniKorn application: its id, its gang and its level."""

from collections.abc import Iterator

from webhook.capacity.proof import may_start_in
from webhook.capacity.supply import fit_of
from webhook.contracts import Context, check
from webhook.model.finding import Problem, Rule
from webhook.model.wording import listed, quoted
from webhook.schedulers.yunikorn.application import Application
from webhook.schedulers.yunikorn.pod_keys import APP_ID, KEYS, effective

YUNIKORN_GANGS_DISABLED = Rule(
    "yunikorn-gangs-disabled",
    "warning",
    "runs-otherwise",
    summary="YuniKorn's gang scheduling is switched off, so pods start one at a time.",
    remedy="Ask an operator to unset service.disableGangScheduling.",
)


@check(YUNIKORN_GANGS_DISABLED, Application)
def gangs_disabled(application: Application, _: Context) -> Iterator[Problem]:
    if not application.has_gangs and application.gang.min_member > 1:
        yield Problem(application.gang.at, "YuniKorn ignores task groups on this cluster")


APPLICATION_INCONSISTENT = Rule(
    "application-inconsistent",
    "warning",
    "runs-otherwise",
    summary="A job's pod templates disagree on what YuniKorn reads only from the first pod.",
    remedy="Give all templates the same value, or write it on one and let gangkeeper copy it.",
)


@check(APPLICATION_INCONSISTENT, Application)
def application_inconsistent(application: Application, _: Context) -> Iterator[Problem]:
    for key in KEYS:
        found = {role.name: key.on_pod(role.pod_metadata) for role in application.roles}
        # A runtime's gaps are filled in on each job.
        values = {at.text() for at in found.values() if at or not application.workload.is_template}
        if len(values) > 1:
            outcome = "they are no one gang" if key is APP_ID else "whichever starts first decides"
            message = f"the pods of {listed(found)} differ in their {key.noun}, so {outcome}"
            yield Problem(effective(key, application.workload, application.roles), message)


APPLICATION_ID_SHARED = Rule(
    "application-id-shared",
    "info",
    "runs-otherwise",
    summary="The runtime fixes the application id, so YuniKorn sees all its jobs as one.",
    remedy="Remove it from the runtime, so that each job gets its own.",
)


@check(APPLICATION_ID_SHARED, Application)
def application_id_shared(application: Application, _: Context) -> Iterator[Problem]:
    at = effective(APP_ID, application.workload, application.roles)
    if at and not application.workload.is_own(at):
        message = f"every job of this runtime is in application {quoted(at.value)}, with one gang"
        yield Problem(at, message)


DOMAIN_MAY_BE_TOO_SMALL = Rule(
    "domain-may-be-too-small",
    "warning",
    "hangs",
    summary="YuniKorn picks the gang's domain by its first pod, and may pick too small a one.",
    remedy="Ask for auto or a wider level, or select only the nodes of domains that hold the gang.",
)


@check(DOMAIN_MAY_BE_TOO_SMALL, Application)
def domain_may_be_too_small(application: Application, context: Context) -> Iterator[Problem]:
    """The pods keep their affinity, so the placeholder timeout is no way out."""
    gang, level = application.gang, application.gang.constraint.required
    if level is None or application.workload.is_template or gang.unknown_reason:
        return
    (attempt,) = gang.attempts(gang.group)
    group, root = attempt.group, attempt.root
    fit = fit_of(group, root, context.supply) if root.children else None
    if fit is None or not fit.holds_at(level.rank):  # If none holds it, another rule says so.
        return
    too_small = (
        domain
        for alike in fit.census.alike(fit.census.root, level.rank)
        if may_start_in(fit, alike[0], "up") and not fit.copies(fit.demand, alike[0], "down")
        for domain in alike
        if may_start_in(fit, domain, "exact") and not fit.holds(domain)
    )
    if domain := next((each for each in too_small if any(n.available for n in each.nodes)), None):
        room = fit.room(domain)
        is_plain = room.unit == "pods" and room.needs == fit.demand.pods
        holds = f"holds {room.has} of its {room.needs} pods" if is_plain else "does not hold it"
        message = (
            f"the gang's first pod picks its {level.name} without regard to room, and may pick "
            f"{domain.name}, which {holds}; the others then wait for ever"
        )
        yield Problem(gang.constraint.at, message)
