"""The jobs that a cluster has already."""

from webhook.cli.checking import Checked, today
from webhook.cli.manifests import without_file
from webhook.cluster.state import Stored
from webhook.engine.admission import review
from webhook.engine.environment import Environment
from webhook.model.request import Request


def as_new(stored: Stored, environment: Environment) -> Checked:
    result = review(Request(stored.obj, namespace=stored.ref.namespace), environment, today())
    return Checked(without_file(stored.obj), stored.ref, result)
