"""`gangkeeper explain`: first as data, which is the JSON output, and then drawn."""
