"""Rules about how a gang is put together. Workloads and schedulers supply their checks."""

from webhook.model.finding import Rule

SUBGROUPS_INVALID = Rule(
    "subgroups-invalid",
    "error",
    "never-starts",
    summary="The parts of a gang do not form a tree, or their minimums can never be met.",
    remedy="Give each part its own name and one existing parent, and a minimum that it can reach.",
)
SUBGROUP_NAME_INVALID = Rule(
    "subgroup-name-invalid",
    "error",
    "never-starts",
    summary="A name is, or becomes part of, a KAI subgroup's name, and KAI does not accept it.",
    remedy="Use only lower-case letters, digits and dashes.",
)

SCHEDULER_NAME_MISSING = Rule(
    "scheduler-name-missing",
    "warning",
    "runs-otherwise",
    summary="The job is set up for a gang scheduler, but its pods name no scheduler.",
    remedy="Set schedulerName in the pod templates. Those of a TrainJob are in its runtime.",
)
STAGES_DEADLOCK = Rule(
    "stages-deadlock",
    "error",
    "never-starts",
    summary="A stage waits for another, which cannot start without the whole gang.",
    remedy="Leave the later stage out of the minimum, or run the earlier one outside the gang.",
)


NAME_TOO_LONG = Rule(
    "name-too-long",
    "error",
    "never-starts",
    summary="The job's name is too long for the names of what its controller makes of it.",
    remedy="Shorten the name.",
)
MINIMUM_ABOVE_PODS = Rule(
    "minimum-above-pods",
    "error",
    "never-starts",
    summary="The gang's minimum is above the number of pods that the job ever has.",
    remedy="Lower the minimum, or add pods.",
)
CONTROLLER_REFUSES = Rule(
    "controller-refuses",
    "error",
    "pods-refused",
    summary="The job's controller will find it invalid after admission, and create no pods.",
    remedy="Correct the field.",
)
GANG_NOT_FORMED = Rule(
    "gang-not-formed",
    "error",
    "never-starts",
    summary="The scheduler cannot make a group of the job, so its pods wait or start one by one.",
    remedy="Correct the field.",
)


EXCLUSIVE_DEADLOCK = Rule(
    "exclusive-topology-deadlock",
    "error",
    "never-starts",
    summary="Exclusive topology holds back pods that the gang needs before it can start.",
    remedy="Remove the annotation, and use gangkeeper.dev/topology-required instead.",
    needs_job=True,
)
