"""What torchrun, mpirun, vLLM and SGLang are told. A command that is not certain reads as None."""

import re
from collections.abc import Mapping, Sequence

from webhook.model.wiring import NODES_VARIABLE, PROCESSES_VARIABLE
from webhook.rules.launch.shell import UNKNOWN, Command, commands_of
from webhook.structs import Struct

TORCHRUN, MPIRUN, VLLM, SGLANG = "torchrun", "mpirun", "vLLM", "SGLang"
PROGRAMS = r"torchrun|mpirun|mpiexec|vllm|sglang|python[0-9.]*"
MENTION = r"torchrun|torch\.distributed|mpirun|mpiexec|vllm|sglang"  # Nothing else is parsed.
INVOCATIONS = {
    TORCHRUN: ("torchrun",),
    MPIRUN: ("mpirun",),
    VLLM: ("vllm", "serve"),
    SGLANG: ("sglang", "serve"),
}
MOST_COMMANDS = 16

# The rules read nothing of a launcher but what is named here, since an outline keeps no more.
VARIABLES = {"nnodes": NODES_VARIABLE, "nproc-per-node": PROCESSES_VARIABLE}
RANKS = ("np", "n", "c")
PARALLEL_SIZES = (
    ("tensor-parallel-size", "tp-size", "tp"),
    ("pipeline-parallel-size", "pp-size", "pp"),
)
MEETING_PLACE = ("master-addr", "master-port", "rdzv-endpoint", "rdzv-id")
MEETING_HOST = ("master-addr", "rdzv-endpoint", "dist-init-addr", "nccl-init-addr")
HOSTFILES, OPERATORS_HOSTFILE = ("hostfile", "machinefile"), "/etc/mpi/hostfile"
SIZE_OPTIONS = frozenset((*VARIABLES, *RANKS, "node-rank")).union(*PARALLEL_SIZES)
PLACE_OPTIONS = frozenset((*MEETING_PLACE, *MEETING_HOST, *HOSTFILES, "map-by", "standalone"))

# A container that mentions one of these may have more than its pod's spec shows.
OTHER_SLOTS = "(?i)oversubscribe|rmaps|mapby|(default|orte|prte)_hostfile|set_default_slots"
OTHER_GPUS, OTHER_PODS = "NVIDIA_VISIBLE_DEV", "RAY_ADDRESS"
OTHER_MEMORY = "NCCL_SHM_DISABLE|remount"
EXCUSES = (OTHER_SLOTS, OTHER_GPUS, OTHER_PODS, OTHER_MEMORY)

_MODULES = {
    "torch.distributed.run": TORCHRUN,
    "torch.distributed.launch": TORCHRUN,
    "vllm.entrypoints.openai.api_server": VLLM,
    "vllm.entrypoints.api_server": VLLM,
    "sglang.launch_server": SGLANG,
}


def _taking(values: int, names: str) -> dict[str, int]:
    return dict.fromkeys(names.split(), values)


# How many values each option takes. After one that is not here, the program's own could begin.
_OPTIONS = {
    TORCHRUN: _taking(0, "m module no-python run-path standalone use-env virtual-local-rank")
    | _taking(
        1,
        """nnodes nproc-per-node node-rank master-addr master-port local-addr rdzv-backend
        rdzv-endpoint rdzv-id rdzv-conf max-restarts monitor-interval start-method role log-dir r
        redirects t tee local-ranks-filter logs-specs numa-binding event-log-handler""",
    ),
    MPIRUN: _taking(
        0,
        """allow-run-as-root tag-output timestamp-output merge-stderr-to-stdout report-bindings
        display-map display-allocation v verbose q quiet nooversubscribe bynode byslot""",
    )
    | _taking(
        1,
        """n np c x N npernode bind-to map-by rank-by wdir wd prefix output-filename timeout
        hostfile machinefile""",
    )
    | _taking(2, "mca gmca prtemca pmixmca"),
}


class Launcher(Struct, frozen=True):
    name: str
    options: Mapping[str, str]  # Without the leading dashes, and with dashes for underscores.
    environment: Mapping[str, str]


def launchers_of(argv: Sequence[str], variables: Sequence[tuple[str, str]]) -> tuple[Launcher, ...]:
    commands = commands_of(argv, variables, PROGRAMS)
    return tuple(filter(None, map(_read_launcher, commands[:MOST_COMMANDS])))


def _read_launcher(command: Command) -> Launcher | None:
    name, words = _launcher_of(command.words)
    if not name:
        return None
    options = _leading(words, _OPTIONS[name]) if name in _OPTIONS else _anywhere(words)
    return None if options is None else Launcher(name, options, command.environment)


def _launcher_of(words: Sequence[str]) -> tuple[str, Sequence[str]]:
    match [*words]:
        case ["torchrun", *rest]:
            return TORCHRUN, rest
        case ["mpirun" | "mpiexec", *rest]:
            return MPIRUN, rest
        case ["vllm", "serve", *rest]:
            return VLLM, rest
        case ["sglang", "serve", *rest]:
            return SGLANG, rest
        case [_, "-m", module, *rest] | [_, "-u", "-m", module, *rest]:
            return _MODULES.get(module, ""), rest
    return "", ()


def _option(word: str) -> tuple[str, str | None]:
    name, equals, value = word.partition("=")
    return name.lstrip("-").replace("_", "-"), value if equals else None


def _leading(words: Sequence[str], known: Mapping[str, int]) -> dict[str, str] | None:
    """Read the options before the program that is launched."""
    options, index = {}, 0
    while index < len(words) and words[index].startswith("-"):
        name, value = _option(words[index])
        if name not in known:
            return None
        taken = 0 if value is not None else known[name]
        values = words[index + 1 : index + 1 + taken]
        if taken == 2 and values:  # Such as `--mca NAME VALUE`, of which there are many.
            name = f"{name} {values[0]}"
        options[name] = values[-1] if values else value or ""
        index += 1 + taken
    program = words[index] if index < len(words) else UNKNOWN
    # A variable there may hold more options, and after a colon mpirun starts a second program.
    is_open = program.startswith(UNKNOWN) and not re.search(r"/|\.py$", program)
    return None if is_open or ":" in words[index:] else options


def _anywhere(words: Sequence[str]) -> dict[str, str]:
    """Read a server's options. The last one wins, so a variable voids those before it."""
    options: dict[str, str] = {}
    pending = None
    for word in words:
        if word.startswith("-"):
            name, value = _option(word)
            options[name], pending = value or "", name if value is None else None
        elif pending:
            options[pending], pending = word, None
        elif word.startswith(UNKNOWN):
            options.clear()
    return options


def number_in(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[0-9]{1,9}", text) else None
