"""GangKind, which describes a kind of job by the paths of its pods."""
