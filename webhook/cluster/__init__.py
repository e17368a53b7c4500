"""The read-only cluster state and its indexes."""
