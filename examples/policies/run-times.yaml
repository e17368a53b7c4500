# Jobs are in one of Kueue's queues, and run for a day unless they ask for up to three.
apiVersion: gangkeeper.dev/v1alpha1
kind: GangPolicy
metadata: {name: run-times}
spec:
  defaults: {maxRunTime: 24h}
  limits:
    maxRunTime: 72h
    queues: [research, debug]
  exceptions:
  - groups: [pretraining-leads]
    rules: [limit-run-time]
    reason: pre-training runs take weeks
