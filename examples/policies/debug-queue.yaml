# The debug queues stay quick, since their jobs are small and end within the hour.
apiVersion: gangkeeper.dev/v1alpha1
kind: GangPolicy
metadata: {name: debug-queue}
spec:
  priority: 10
  match:
    queues: [debug*]
  defaults: {maxRunTime: 30m}
  limits:
    maxResources: {nvidia.com/gpu: 16}
    maxRunTime: 1h
