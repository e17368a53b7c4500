apiVersion: gangkeeper.dev/v1alpha1
kind: Test
metadata: {name: run-times}
policies: [../run-times.yaml]
cases:
- name: a job that states no run time gets a day
  object:
    apiVersion: batch/v1
    kind: Job
    metadata:
      name: train
      labels: {kueue.x-k8s.io/queue-name: research}
    spec:
      parallelism: 2
      template:
        spec:
          restartPolicy: Never
          containers:
          - {name: main, image: registry.example.com/train:1, resources: {limits: {nvidia.com/gpu: 8}}}
  expect:
    verdict: admitted
    object:
      metadata: {labels: {kueue.x-k8s.io/max-exec-time-seconds: "86400"}}
- name: a job may ask for two days
  object:
    apiVersion: batch/v1
    kind: Job
    metadata:
      name: train
      labels: {kueue.x-k8s.io/queue-name: research, kueue.x-k8s.io/max-exec-time-seconds: "172800"}
    spec:
      parallelism: 2
      template:
        spec:
          restartPolicy: Never
          containers:
          - {name: main, image: registry.example.com/train:1, resources: {limits: {nvidia.com/gpu: 8}}}
  expect:
    verdict: admitted
    object:
      metadata: {labels: {kueue.x-k8s.io/max-exec-time-seconds: "172800"}}
- name: a week is refused
  object: &a-week
    apiVersion: batch/v1
    kind: Job
    metadata:
      name: train
      labels: {kueue.x-k8s.io/queue-name: research, kueue.x-k8s.io/max-exec-time-seconds: "604800"}
    spec:
      parallelism: 2
      template:
        spec:
          restartPolicy: Never
          containers:
          - {name: main, image: registry.example.com/train:1, resources: {limits: {nvidia.com/gpu: 8}}}
  expect: {verdict: denied, errors: [limit-run-time]}
- name: but not from a pre-training lead
  user: ada
  groups: [pretraining-leads]
  object: *a-week
  expect:
    verdict: admitted
    object:
      metadata: {labels: {kueue.x-k8s.io/max-exec-time-seconds: "604800"}}
