"""Kinds that are described by paths, in a GangKind or here, and need no code of their own."""
