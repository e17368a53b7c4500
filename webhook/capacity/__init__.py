"""Whether a gang fits: topology trees, node counts and queue limits."""
