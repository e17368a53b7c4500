"""A Job whose pods join a coscheduling PodGroup that a person wrote."""

from webhook.contracts import Pair
from webhook.schedulers.coscheduling import COSCHEDULING, GROUP_LABEL
from webhook.workloads.job.integration import JOB

PAIR = Pair((JOB,), COSCHEDULING, marks=(("spec", "template", "metadata", "labels", GROUP_LABEL),))
