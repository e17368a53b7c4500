"""What `gangkeeper status` prints."""
