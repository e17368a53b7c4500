apiVersion: gangkeeper.dev/v1alpha1
kind: Test
metadata: {name: one-registry}
policies: [../one-registry.yaml]
cluster: [../../cluster]
cases:
- name: the runtime's own image is admitted
  object:
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: train}
    spec:
      runtimeRef: {name: torch-gang}
      trainer:
        numNodes: 2
        resourcesPerNode: {limits: {nvidia.com/gpu: 8}}
  expect: {verdict: admitted}
- name: a job may bring another of ours
  object:
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: train}
    spec:
      runtimeRef: {name: torch-gang}
      trainer:
        image: registry.example.com/mine:2
        numNodes: 2
        resourcesPerNode: {limits: {nvidia.com/gpu: 8}}
  expect: {verdict: admitted}
- name: but none from elsewhere
  object:
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: train}
    spec:
      runtimeRef: {name: torch-gang}
      trainer:
        image: example.org/mine:2
        numNodes: 2
        resourcesPerNode: {limits: {nvidia.com/gpu: 8}}
  expect: {verdict: denied, errors: [one-registry]}
