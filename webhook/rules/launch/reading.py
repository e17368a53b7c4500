"""A workload's pods with what its operator adds, read once for all the rules of this folder."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from webhook.kube.fields import ABSENT, Field
from webhook.kube.pod_fields import is_abridged
from webhook.kube.pods import Container, Pod
from webhook.kube.quantity import NANO
from webhook.kube.resources import Resources
from webhook.model.wiring import UNKNOWN_WIRING, Wiring
from webhook.model.workload import Role, Workload
from webhook.rules.launch.launchers import MENTION, MOST_COMMANDS, Launcher, launchers_of
from webhook.rules.launch.shell import UNKNOWN
from webhook.structs import Part, Struct, replace

# The size of an object does not count these lists, so they have bounds of their own.
_LISTS = ("args", "command", "env", "envFrom", "volumeMounts")
MOST_ITEMS = 8192
MOST_CHARACTERS = 32_768


class Program(Struct, frozen=True):
    """What one container of a role runs."""

    role: Role
    container: Container
    at: Field  # It has the command, the args and the env.
    inherited: Field = ABSENT  # The outline of what runs where `at` leaves those out.
    launchers: tuple[Launcher, ...] = ()

    @property
    def command_at(self) -> Field:
        places = (at[key] for at in (self.at, self.inherited) for key in ("args", "command"))
        return next(filter(None, places), self.at["command"])

    @property
    def is_left_to_image(self) -> bool:
        return not self.command_at

    @property
    def is_privileged(self) -> bool:
        written = _written_containers(self.role.pod)
        own = (each for each in written if each.text_at("name") == self.container.name)
        return any(each["securityContext", "privileged"].flag() for each in own)

    def mentions(self, pattern: str) -> bool:
        """Return whether its command, or the name of one of its variables, has this in it."""
        texts = (text_of(self.at), *self.inherited["mentions"].texts())
        return bool(re.search(pattern, " ".join(texts)))


class Launch(Part, frozen=True, dict=True):
    workload: Workload
    wiring: Wiring

    @cached_property
    def roles(self) -> list[Role]:
        """Return the roles with a template, as far as the bound on their lists allows."""
        roles, left = [], MOST_ITEMS - _items_in(self.wiring.program)
        for role in self.written_roles:
            left -= sum(map(_items_in, _written_containers(role.pod)))
            if left < 0:
                break
            roles.append(role)
        return roles

    @property
    def written_roles(self) -> list[Role]:
        return [role for role in self.workload.roles if role.has_template and role.pod.complete]

    @cached_property
    def whole_roles(self) -> list[Role]:
        """Return those that get pods, and of which no snapshot has left anything out."""
        is_emptied = any(self.wiring.program[key].value == [] for key in _LISTS)
        if self.workload.is_template or is_emptied:
            return []
        return [role for role in self.roles if role.most and not is_abridged(role.spec)]

    @cached_property
    def programs(self) -> list[Program]:
        programs, characters, commands = [], MOST_CHARACTERS, MOST_COMMANDS
        for role in self.whole_roles:
            for container in (each for each in role.pod.containers if each.at and not each.is_init):
                program = self._program(role, container)
                argv = _argv(program)
                if argv and re.search(MENTION, text := " ".join(argv)):
                    characters, commands = characters - len(text), commands - 1
                    if min(characters, commands) >= 0:
                        program = replace(program, launchers=launchers_of(argv, self._env(program)))
                programs.append(program)
        return programs

    @property
    def pods(self) -> int:
        return sum(role.pods for role in self.workload.roles)

    def _program(self, role: Role, container: Container) -> Program:
        """The webhook keeps only one outline of a runtime, so `check` reads no more either."""
        if (role.name, container.name) == self.wiring.program_in:
            return Program(role, container, self.wiring.program, self.wiring.inherited)
        at = container.at
        return Program(role, container, Field(None, at.path, at.origin) if at.origin else at)

    def _env(self, program: Program) -> list[tuple[str, str]]:
        """A job's variable takes the place of the inherited one, so that later ones see it."""
        given = {name: s.text if s else UNKNOWN for name, s in self.wiring.variables.items()}
        own, inherited = variables_of(program.at), dict(variables_of(program.inherited))
        newer = dict(own) | given
        return [
            *((name, newer.get(name, value)) for name, value in inherited.items()),
            *((name, value) for name, value in own if name not in inherited),
            *given.items(),
        ]


def launch_of(workload: Workload) -> Launch:
    """Leave out the roles of the workloads that this one wraps, which have their own launches."""
    if wrapped := [part for part in workload.parts if isinstance(part, Launch)]:
        theirs = {(r.spec.origin, r.spec.path) for each in wrapped for r in each.workload.roles}
        own = (role for role in workload.roles if (role.spec.origin, role.spec.path) not in theirs)
        workload = replace(workload, roles=tuple(own))
    stated = (part for part in workload.parts if isinstance(part, Wiring))
    return Launch(workload, next(stated, UNKNOWN_WIRING))


def wrapped_parts(workloads: Iterable[Workload]) -> Iterator[Part]:
    """Yield the parts of workloads that another wraps. Each one's wiring is for its pods alone."""
    for workload in workloads:
        yield from (part for part in workload.parts if not isinstance(part, Wiring))
        yield launch_of(workload)


def _written_containers(pod: Pod) -> Iterator[Field]:
    """Yield those of the template, and then those of each override."""
    yield from (each.at for each in pod.containers if each.at)
    for spec in pod.specs[1:]:
        yield from (*spec["initContainers"].each(), *spec["containers"].each())


def _items_in(container: Field) -> int:
    fields = container.mapping()
    keys = ("volumeMounts",) if container.origin else _LISTS
    return sum([len(items) for key in keys if type(items := fields.get(key)) is list])


def variables_of(container: Field) -> list[tuple[str, str]]:
    return [
        (each.text_at("name"), UNKNOWN if each["valueFrom"] else each.text_at("value"))
        for each in container["env"].each()
    ]


def text_of(container: Field) -> str:
    """Return the names of its variables, its command and its args."""
    names = (each.text_at("name") for each in container["env"].each())
    return " ".join((*names, *container["command"].texts(), *container["args"].texts()))


def _argv(program: Program) -> list[str]:
    at, inherited = program.at, program.inherited
    if not (at["command"] or at["args"]):
        return [*inherited["whole"].texts()]
    command, args = ((at[key] or inherited[key]).texts() for key in ("command", "args"))
    if not command and args and args[0].startswith("-") and "vllm-openai" in at.text_at("image"):
        command = ("vllm", "serve")  # The entrypoint of vLLM's own image.
    return [*command, *args]


def mounts_of(pod: Pod) -> dict[tuple[str, str], Field]:
    """Return the mounts by container and path. An override replaces the one at its path."""
    return {
        (container.text_at("name"), mount.text_at("mountPath").rstrip("/")): mount
        for container in _written_containers(pod)
        for mount in container["volumeMounts"].each()
    }


def is_gpu(resource: str) -> bool:
    """Return whether one of these serves one process. A Neuron device or a TPU serves several."""
    if resource == "koordinator.sh/gpu":  # It counts hundredths of a GPU.
        return False
    return resource.endswith("/gpu") or resource == "habana.ai/gaudi"


def gpus_in(requests: Resources) -> int:
    return sum([quantity.nanos // NANO for name, quantity in requests.items() if is_gpu(name)])


def gpus_of(container: Container) -> int:
    amounts = container.resources.requests
    return gpus_in({name: each.quantity for name, each in amounts.items()})
