"""The sizes that a launcher is given, against the pods and the GPUs that the gang has."""

from collections.abc import Iterator
from math import prod

from webhook.contracts import Context, check
from webhook.model.finding import Problem, Rule
from webhook.model.wiring import NODES_VARIABLE, Given
from webhook.model.wording import counted
from webhook.rules.launch.launchers import (
    HOSTFILES,
    MEETING_HOST,
    MEETING_PLACE,
    MPIRUN,
    OPERATORS_HOSTFILE,
    OTHER_GPUS,
    OTHER_PODS,
    OTHER_SLOTS,
    PARALLEL_SIZES,
    RANKS,
    SGLANG,
    TORCHRUN,
    VARIABLES,
    VLLM,
    Launcher,
    number_in,
)
from webhook.rules.launch.reading import Launch, Program, gpus_in, gpus_of
from webhook.rules.launch.shell import UNKNOWN


def _launchers(launch: Launch) -> Iterator[tuple[Program, Launcher]]:
    """Where a job says how to run torchrun and has no command, its image is taken to run that."""
    given = {name: each.text for name, each in launch.wiring.variables.items() if each}
    for program in launch.programs:
        yield from ((program, each) for each in program.launchers)
        own = launch.wiring.program
        is_main = program.at is own if own else gpus_of(program.container)
        if NODES_VARIABLE in given and program.is_left_to_image and is_main:
            yield program, Launcher(TORCHRUN, {}, given)


def _setting(option: str, program: Program, launcher: Launcher, launch: Launch) -> Given | None:
    if option in launcher.options:
        return Given(launcher.options[option], program.command_at, f"--{option}")
    name = VARIABLES[option]
    if launcher.name != TORCHRUN or name not in launcher.environment:
        return None
    text, given = launcher.environment[name], launch.wiring.variables.get(name)
    return given if given and given.text == text else Given(text, program.command_at, name)


NODES_DIFFER = Rule(
    "launch-nodes-differ",
    "warning",
    "hangs",
    summary="The launcher's number of nodes, or its elastic range, is not the number of pods.",
    remedy="Make the two agree, or leave the number to the operator.",
)


@check(NODES_DIFFER, Launch)
def nodes_differ(launch: Launch, _: Context) -> Iterator[Problem]:
    meeting: dict[tuple[int, int], tuple[Given, dict[str, int]]] = {}
    may_have_more = False
    for program, launcher in _launchers(launch):
        nodes = _setting("nnodes", program, launcher, launch)
        if nodes is None or "standalone" in launcher.options:
            continue
        first, colon, last = nodes.text.partition(":")
        least, most = number_in(first), number_in(last if colon else first)
        if least is not None and most is not None:
            may_have_more |= _joins_others(launcher, launch)
            joining = meeting.setdefault((least, most), (nodes, {}))[1]
            if _all_pods_meet(launcher, most, launch):
                joining[program.role.name] = program.role.parallelism
    for (least, most), (nodes, joining) in meeting.items():
        asks = f"{nodes.source} asks for {f'{least} to ' * (least != most)}{counted(most, 'node')}"
        # Without an operator's rendezvous, each role may hold one of its own.
        is_wired = NODES_VARIABLE in launch.wiring.variables
        pods = sum(joining.values()) if is_wired else max(joining.values(), default=0)
        if least > (reached := _most_pods(launch)) and not may_have_more:
            message = (
                f"{asks}, and the gang has {counted(reached, 'pod')}, which will wait for more"
            )
            yield Problem(nodes.at, message, excess=least - reached)
        elif most < pods:
            message = f"{asks}, and {pods} pods run the launcher: {pods - most} will never join"
            yield Problem(nodes.at, message, excess=pods - most)


def _joins_others(launcher: Launcher, launch: Launch) -> bool:
    """One launch may span several objects, such as a Job for the master and one for the workers."""
    if NODES_VARIABLE in launch.wiring.variables:
        return False
    if launch.pods == 1 and number_in(launcher.options.get("node-rank", "")) is not None:
        return True
    name = launch.workload.obj["metadata", "name"].text()
    hosts = (launcher.options[key] for key in MEETING_HOST if key in launcher.options)
    return any(UNKNOWN not in host.partition(":")[0] and name not in host for host in hosts)


def _all_pods_meet(launcher: Launcher, nodes: int, launch: Launch) -> bool:
    """Pods may also work alone, or in several groups that each compute where to meet."""
    if launcher.name != TORCHRUN:
        return False
    places = [launcher.options[key] for key in MEETING_PLACE if key in launcher.options]
    if NODES_VARIABLE in launch.wiring.variables and not places:
        return True
    is_fixed = NODES_VARIABLE in launch.wiring.variables or UNKNOWN not in "".join(places)
    return nodes > 1 and bool(places) and is_fixed


def _most_pods(launch: Launch) -> int:
    """An elasticPolicy's maximum brings no pods by itself, as an autoscaler's does."""
    roles, is_wired = launch.workload.roles, NODES_VARIABLE in launch.wiring.variables
    # A stage that has to end first, such as an initializer, can join nobody.
    ended = {wait.role for role in roles for wait in role.waits if wait.until == "Complete"}
    ended -= {program.role.name for program, _ in _launchers(launch)}
    return sum(role.pods if is_wired else role.most for role in roles if role.name not in ended)


PROCESSES_ABOVE_GPUS = Rule(
    "launch-processes-above-gpus",
    "warning",
    "hangs",
    summary="torchrun starts more processes in a pod than the pod has GPUs.",
    remedy="Start one process for each GPU, or request more GPUs.",
)


@check(PROCESSES_ABOVE_GPUS, Launch)
def processes_above_gpus(launch: Launch, _: Context) -> Iterator[Problem]:
    for program, launcher in _launchers(launch):
        setting = _setting("nproc-per-node", program, launcher, launch)
        processes, gpus = setting and number_in(setting.text), gpus_of(program.container)
        if setting and processes and 0 < gpus < processes and not _sees_more_gpus(program):
            message = (
                f"{setting.source} starts {processes} processes in each pod of "
                f"{program.role.name}, which has {counted(gpus, 'GPU')}"
            )
            yield Problem(setting.at, message, offender=program.role.name, excess=processes - gpus)


def _sees_more_gpus(program: Program) -> bool:
    return (
        bool(program.role.pod.setting("resourceClaims"))
        or program.is_privileged
        or program.mentions(OTHER_GPUS)
    )


def runs_one_process(program: Program, launch: Launch) -> bool:
    """Return whether each launcher that the container runs is known to start only one."""
    settings = [_setting("nproc-per-node", program, each, launch) for each in program.launchers]
    return bool(settings) and all(each and each.text == "1" for each in settings)


RANKS_ABOVE_SLOTS = Rule(
    "launch-ranks-above-slots",
    "warning",
    "hangs",
    summary="mpirun asks for more ranks than the operator's hostfile has slots.",
    remedy="Ask for fewer ranks, or give the workers more slots.",
)


@check(RANKS_ABOVE_SLOTS, Launch)
def ranks_above_slots(launch: Launch, _: Context) -> Iterator[Problem]:
    if (hostfile := launch.wiring.hostfile) is None:
        return
    slots = hostfile.hosts * hostfile.slots
    for program, launcher in _launchers(launch):
        if program.role.name != hostfile.role:
            continue
        options = launcher.options
        flag = next((key for key in RANKS if key in options), "")
        ranks = number_in(options[flag]) if launcher.name == MPIRUN and flag else None
        files = {options[key] for key in HOSTFILES if key in options}
        is_bound = files <= {OPERATORS_HOSTFILE} and UNKNOWN not in options.get("map-by", "")
        if ranks and ranks > slots > 0 and is_bound and not program.mentions(OTHER_SLOTS):
            message = (
                f"mpirun -{flag} asks for {ranks} ranks, and the hostfile has "
                f"{counted(slots, 'slot')}: {counted(hostfile.hosts, 'host')} with {hostfile.slots}"
            )
            hint = f"Ask for at most {slots}, add workers, or raise {hostfile.at.path[-1]}."
            yield Problem(program.command_at, message, hint, excess=ranks - slots)


PARALLELISM_ABOVE_GPUS = Rule(
    "launch-parallelism-above-gpus",
    "warning",
    "hangs",
    summary="The parallel sizes of vLLM or SGLang need more GPUs than the gang has.",
    remedy="Lower the sizes, or give the gang more pods or GPUs.",
)


@check(PARALLELISM_ABOVE_GPUS, Launch)
def parallelism_above_gpus(launch: Launch, _: Context) -> Iterator[Problem]:
    roles = launch.workload.roles
    for program, launcher in _launchers(launch):
        if launcher.name not in (VLLM, SGLANG) or _sees_more_gpus(program):
            continue
        if _joins_others(launcher, launch) or program.mentions(OTHER_PODS):
            continue
        sizes = {
            names[0]: number_in(launcher.options[name]) or 1
            for names in PARALLEL_SIZES
            for name in names
            if name in launcher.options
        }
        needed = prod(sizes.values())
        gpus = sum(role.most * gpus_in(role.requests) for role in roles)
        if 0 < gpus < needed and not any(role.pod.setting("resourceClaims") for role in roles):
            flags = " and ".join(f"--{name} {size}" for name, size in sizes.items() if size > 1)
            message = f"with {flags}, {launcher.name} needs {needed} GPUs, and the gang has {gpus}"
            yield Problem(program.command_at, message, excess=needed - gpus)
