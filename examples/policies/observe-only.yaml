# For a rollout: change nothing and deny nothing, but record what would have been denied.
apiVersion: gangkeeper.dev/v1alpha1
kind: GangPolicy
metadata: {name: observe-only}
spec:
  priority: 1000
  builtinMode: audit
  mutate: false
