"""Rules about what is inside a gang's pods, and how they start their work, for every kind."""
