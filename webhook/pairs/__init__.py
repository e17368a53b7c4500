"""What is true of one kind on one scheduler, in pairs/SCHEDULER/KIND.py."""
