"""Kubernetes' batch Job, which is a gang only where its marks or its shape make it one."""
