# A node has 96 cpu and 8 GPUs. A pod that takes more than its share of the cpu leaves GPUs idle.
apiVersion: gangkeeper.dev/v1alpha1
kind: GangPolicy
metadata: {name: cpu-per-gpu}
spec:
  validations:
  - name: cpu-per-gpu
    expression: >-
      gang.roles.all(r, r.requests[?'nvidia.com/gpu'].orValue(0.0) == 0.0 ||
        r.requests[?'cpu'].orValue(0.0) <= 12.0 * r.requests['nvidia.com/gpu'])
    message: Ask for at most 12 cpu with each GPU.
