"""The kind that docs/architecture.md shows gets the whole pipeline from its one module."""

import re
from textwrap import dedent

from tests.support import GPU, ROOT, TODAY, errors, make, policy, record
from webhook import Request, environment_of, review
from webhook.contracts import Adapter, Context, Operator, Pair, SpecSchema
from webhook.kube.fields import Field
from webhook.kube.kinds import Endings, Kind, SizeField
from webhook.kube.pod_fields import KEPT_OF_TEMPLATE
from webhook.model.workload import Workload, read_role
from webhook.planning.gangs import workload_of
from webhook.registry import BUILT_IN
from webhook.schedulers.kueue.integration import KUEUE
from webhook.schedulers.kueue.kinds import QUEUE_LABEL
from webhook.schemas.vocabulary import INTEGER, POD_TEMPLATE, growing
from webhook.structs import replace
from webhook.tables import extended

IMPORTED = (Adapter, Operator, Context, SpecSchema, Field, Kind, Endings, SizeField, Workload)
FUNCTIONS = (read_role, workload_of, growing)
VALUES = {"INTEGER": INTEGER, "POD_TEMPLATE": POD_TEMPLATE, "KEPT_OF_TEMPLATE": KEPT_OF_TEMPLATE}


def test_the_documented_kind_gets_a_record_and_is_held_to_limits():
    page = (ROOT / "docs/architecture.md").read_text()
    (source,) = re.findall(r"```python\n( *SWEEP = .*?)```", page, re.S)
    names = {each.__name__: each for each in (*IMPORTED, *FUNCTIONS)} | VALUES
    exec(dedent(source), names)
    registry = extended(BUILT_IN, names["SWEEPS"], [Pair((names["SWEEP"],), KUEUE)])

    pod = {"containers": [{"name": "main", "resources": {"limits": {GPU: "8"}}}]}
    metadata = {"labels": {QUEUE_LABEL: "research"}}
    spec = {"workers": 4, "template": {"spec": pod}}
    sweep = Request(make("example.com/v1", "Sweep", "tune", metadata, spec=spec))

    def reviewed(*cluster):
        return review(sweep, replace(environment_of(cluster), registry=registry), TODAY)

    assert record(reviewed(), "min-resources") == {GPU: "32"}
    assert errors(reviewed(policy(limits={"maxPods": 2}))) == ["limit-pods"]
    assert review(sweep, environment_of(), TODAY).patch == []
