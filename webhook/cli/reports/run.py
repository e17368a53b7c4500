"""What a report is made from."""

from collections import Counter
from dataclasses import dataclass

from webhook.cli.checking import Checked
from webhook.cli.manifests import InputError
from webhook.model.finding import Skipped


@dataclass(frozen=True)
class Run:
    checked: list[Checked]
    passed_over: int  # Objects of other kinds, and YAML that is no Kubernetes object.
    errors: list[InputError]

    @property
    def denied(self) -> int:
        return sum(not each.result.allowed for each in self.checked)

    def count(self, severity: str) -> int:
        return sum(f.severity == severity for each in self.checked for f in each.result.findings)

    @property
    def skipped(self) -> Counter[Skipped]:
        return Counter(skipped for each in self.checked for skipped in each.result.skipped)
