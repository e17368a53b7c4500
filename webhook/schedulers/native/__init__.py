"""Kubernetes' own gangs: the Workload of 1.35, the PodGroup of 1.36, and a Job's own of 1.37.

They have no queue and no resources. The last two can require one level, by its node label.
"""
