"""What `impact` calls each sort of change."""

DENIED, WARNED = "newly denied", "newly warned"
ADMITTED, PATCHED = "newly admitted", "patched differently"
STOPPED, STUCK, INTERRUPTED, FREED = "stopped", "newly stuck", "interrupted", "newly able to start"
# The worst is first.
CHANGES = (
    STOPPED,
    STUCK,
    INTERRUPTED,
    DENIED,
    WARNED,
    ADMITTED,
    PATCHED,
    FREED,
)
