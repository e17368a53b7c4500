# No autoscaler adds nodes here, so a gang that fits no domain is refused.
apiVersion: gangkeeper.dev/v1alpha1
kind: GangPolicy
metadata: {name: fixed-capacity}
spec:
  fixedCapacity: true
