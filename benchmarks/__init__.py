"""`make bench`: gangkeeper beside OPA and conftest, and against itself at scale. Linux only."""
