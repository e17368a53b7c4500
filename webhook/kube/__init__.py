"""Kubernetes facts: quantities, pod requests, selectors, field paths and patches."""
