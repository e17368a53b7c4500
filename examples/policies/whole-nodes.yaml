# A job with more than a node's 8 GPUs takes whole nodes, so that it leaves no scraps on many.
apiVersion: gangkeeper.dev/v1alpha1
kind: GangPolicy
metadata: {name: whole-nodes}
spec:
  match:
    minResources: {nvidia.com/gpu: 9}
  validations:
  - name: whole-nodes
    expression: gang.roles.all(r, r.requests[?'nvidia.com/gpu'].orValue(0.0) in [0.0, 8.0])
    message: Give each pod 8 GPUs, and use fewer pods.
