apiVersion: gangkeeper.dev/v1alpha1
kind: Test
metadata: {name: cpu-per-gpu}
policies: [../cpu-per-gpu.yaml]
cluster: [../../cluster]
cases:
- name: 48 cpu go with 4 GPUs
  object:
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: train}
    spec:
      runtimeRef: {name: torch-gang}
      trainer:
        numNodes: 2
        resourcesPerNode: {limits: {cpu: 48, nvidia.com/gpu: 4}}
  expect: {verdict: admitted}
- name: but not with one
  object:
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: train}
    spec:
      runtimeRef: {name: torch-gang}
      trainer:
        numNodes: 2
        resourcesPerNode: {limits: {cpu: 48, nvidia.com/gpu: 1}}
  expect: {verdict: denied, errors: [cpu-per-gpu]}
- name: a job with no GPU is left alone
  object:
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: train}
    spec:
      runtimeRef: {name: torch-gang}
      trainer:
        numNodes: 2
        resourcesPerNode: {limits: {cpu: 48}}
  expect: {verdict: admitted}
