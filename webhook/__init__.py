"""gangkeeper's engine: complete and judge gang-scheduled jobs.

>>> result = review(Request(train_job), environment_of(cluster_objects), date.today())
>>> result.allowed, result.patch, result.findings
"""

from webhook.engine import Result, review
from webhook.environment import environment_of
from webhook.model.finding import Finding
from webhook.model.request import Request, Settings
from webhook.version import __version__

__all__ = ["Finding", "Request", "Result", "Settings", "__version__", "environment_of", "review"]
