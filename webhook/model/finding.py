"""What rules report, and what it becomes once policy has decided the consequence."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from webhook.kube.fields import Field, Path, dotted
from webhook.model.wording import printable
from webhook.structs import Struct

Severity = Literal["error", "warning", "info"]


class Problem(Struct, frozen=True):
    """A fact found by a rule. It does not know whether it will deny."""

    at: Field
    message: str
    hint: str = ""  # Empty: the rule's remedy.
    # On UPDATE, an error is new if it has another offender, and worse if its excess is larger.
    offender: str = ""
    excess: int = 0
    certain: bool = True  # False: it rests on something we cannot see, so it never denies.
    policy: str = ""


@dataclass(frozen=True, slots=True)
class Finding:
    """A problem, with the rule that found it and what follows from it."""

    rule: str
    severity: Severity
    path: Path
    message: str
    hint: str
    policy: str = ""
    audited: bool = False  # An error that audit mode only records.
    offender: str = ""
    excess: int = 0

    @property
    def field(self) -> str:
        return dotted(self.path)

    @property
    def sentence(self) -> str:
        """One line, for places that show nothing else."""
        behind = f" (GangPolicy {self.policy})" if self.policy else ""
        return printable(f"[{self.rule}] {self.message}{behind}. {self.hint}")


class Skipped(NamedTuple):
    rule: str
    reason: str


class Unknown(Exception):
    """Raised by a rule whose data was not supplied. The rule is reported as skipped."""
