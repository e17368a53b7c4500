"""GangPolicy: its schema, loading, matching and consequences."""
