"""What a report is made from."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

from webhook.cli.checking import Checked
from webhook.cli.manifests import InputError, Manifest
from webhook.cli.snapshots import Snapshot
from webhook.model.finding import Finding, Skipped
from webhook.structs import Struct, field


class Run(Struct, frozen=True):
    checked: list[Checked]
    passed_over: int = 0  # Objects of other kinds, and YAML that is no Kubernetes object.
    errors: Sequence[InputError] = ()
    manifests: Sequence[Manifest] = ()  # Of every kind, in the order given.
    snapshots: Sequence[Snapshot] = ()
    fail_on: str = "error"
    is_audit: bool = False  # The objects exist already, so a denial is only what would happen.
    uncovered: Mapping[str, int] = field(default_factory=dict)  # Passed over, and like gangs.
    unrendered: Sequence[InputError] = ()  # Passed over, since they are only parts of objects.
    totals: Mapping[str, int] = field(default_factory=dict)  # For `impact`: by what changes.
    notes: Sequence[str] = ()
    has_state: bool = True  # The command was given --cluster or --live.
    now: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def denied(self) -> int:
        return sum(not each.result.allowed for each in self.checked)

    @property
    def findings(self) -> Iterator[tuple[Checked, Finding]]:
        return ((each, finding) for each in self.checked for finding in each.result.findings)

    def count(self, severity: str) -> int:
        return sum(finding.severity == severity for _, finding in self.findings)

    def fails(self, finding: Finding) -> bool:
        return finding.severity in ("error", self.fail_on)

    @property
    def skipped(self) -> Counter[Skipped]:
        return Counter(skipped for each in self.checked for skipped in each.result.skipped)

    @property
    def exit_code(self) -> int:
        return 2 if self.errors else int(any(self.fails(finding) for _, finding in self.findings))
