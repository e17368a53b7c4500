"""What the API server checks before any webhook: the structure of an object."""
