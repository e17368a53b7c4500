"""The whole cluster at a glance, for `status` and the reporter."""
