"""The rules that hold for any gang, whatever its kind and its scheduler."""
