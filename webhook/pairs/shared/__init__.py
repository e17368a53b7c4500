"""What the pairs of one kind have in common on several schedulers."""
