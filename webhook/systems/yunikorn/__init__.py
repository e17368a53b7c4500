"""YuniKorn."""
