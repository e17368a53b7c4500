"""Scenarios in which the jobs of several teams meet on one cluster."""
