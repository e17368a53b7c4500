"""The words that everything shares: gangs, constraints, queues and findings."""
