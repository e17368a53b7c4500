"""Completing PodGroups, and the room that they reserve."""
