"""What gangkeeper writes on a workload, and the record in which it notes that."""
