"""What rules report, and what it becomes once policy has decided the consequence."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from webhook.kube.fields import Field, Path, dotted
from webhook.model.wording import printable
from webhook.structs import Struct

Severity = Literal["error", "warning", "info"]
# What becomes of the job if it is let in as it is.
Effect = Literal[
    "pods-refused",  # Kubernetes refuses its pods, or its controller makes none.
    "never-starts",  # Its gang, or one of its gangs, is never placed.
    "hangs",  # It is placed, and holds its room without doing its work.
    "runs-otherwise",  # It runs, but not as its author or the cluster's policy meant it to.
]


class Rule(Struct, frozen=True, order=True):
    """What users are told about one kind of problem. Any number of checks can report it."""

    id: str
    severity: Severity
    effect: Effect  # Of its problems, unless one states another.
    summary: str
    remedy: str
    # On a runtime by itself, where references and sizes are still open, it only warns.
    needs_job: bool = False
    is_limit: bool = False  # Its problems name a policy, which alone decides what follows.
    is_fixed: bool = False  # It has weighed the policies itself, so none changes its severity.
    hides_amount: bool = False  # What it finds may ask for resources that no limit can count.
    raised_by: str = ""  # A policy setting that makes it an error.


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
    effect: Effect | None = None  # None: the rule's.
    validation: str = ""  # The name of the policy's own rule that found it.


class Note(Struct, frozen=True):
    """Something that the user should know about a change that gangkeeper made."""

    rule: Rule
    problem: Problem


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
    effect: Effect = "runs-otherwise"
    certain: bool = True  # False: the effect rests on something that cannot be seen.
    validation: str = ""

    def as_warning(self) -> "Finding":
        """Return it as it is where nothing may be denied."""
        if self.audited:
            return replace(self, audited=False)
        return replace(self, severity="warning") if self.severity == "error" else self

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
