apiVersion: gangkeeper.dev/v1alpha1
kind: Test
metadata: {name: debug-queue}
policies: [../debug-queue.yaml]
cases:
- name: a debug job gets half an hour
  object:
    apiVersion: batch/v1
    kind: Job
    metadata:
      name: train
      labels: {kueue.x-k8s.io/queue-name: debug}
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
      metadata: {labels: {kueue.x-k8s.io/max-exec-time-seconds: "1800"}}
- name: it may not have 32 GPUs
  object:
    apiVersion: batch/v1
    kind: Job
    metadata:
      name: train
      labels: {kueue.x-k8s.io/queue-name: debug}
    spec:
      parallelism: 4
      template:
        spec:
          restartPolicy: Never
          containers:
          - {name: main, image: registry.example.com/train:1, resources: {limits: {nvidia.com/gpu: 8}}}
  expect: {verdict: denied, errors: [limit-resources]}
- name: a job in another queue is left alone
  object:
    apiVersion: batch/v1
    kind: Job
    metadata:
      name: train
      labels: {kueue.x-k8s.io/queue-name: research}
    spec:
      parallelism: 4
      template:
        spec:
          restartPolicy: Never
          containers:
          - {name: main, image: registry.example.com/train:1, resources: {limits: {nvidia.com/gpu: 8}}}
  expect:
    verdict: admitted
    object:
      metadata: {labels: {kueue.x-k8s.io/max-exec-time-seconds: null}}
