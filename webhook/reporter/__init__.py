"""`gangkeeper report`: an Event on each gang that needs attention, and metrics about them all."""
