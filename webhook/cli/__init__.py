"""The gangkeeper command."""
