"""Filling the cluster state from a running API server."""
