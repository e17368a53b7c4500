"""Gangs, the view that each scheduler has of them, and the choice of a level."""
