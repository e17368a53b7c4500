apiVersion: gangkeeper.dev/v1alpha1
kind: Test
metadata: {name: large-gangs}
policies: [../large-gangs.yaml]
cluster: [../../cluster]
cases:
- name: a smaller gang is left alone
  object:
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: train}
    spec:
      runtimeRef: {name: torch-gang}
      trainer:
        numNodes: 3
        resourcesPerNode: {limits: {nvidia.com/gpu: 8}}
  expect: {verdict: admitted}
- name: a large gang is kept in one block
  object:
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata:
      name: train
      labels: {cost-center: language}
    spec:
      runtimeRef: {name: torch-gang}
      trainer:
        numNodes: 4
        resourcesPerNode: {limits: {nvidia.com/gpu: 8}}
  expect: {verdict: admitted}
- name: it cannot ask for no level
  object:
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata:
      name: train
      labels: {cost-center: language}
      annotations: {gangkeeper.dev/topology-required: none}
    spec:
      runtimeRef: {name: torch-gang}
      trainer:
        numNodes: 4
        resourcesPerNode: {limits: {nvidia.com/gpu: 8}}
  expect: {verdict: denied, errors: [limit-level]}
- name: it must say who pays
  object:
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: train}
    spec:
      runtimeRef: {name: torch-gang}
      trainer:
        numNodes: 4
        resourcesPerNode: {limits: {nvidia.com/gpu: 8}}
  expect: {verdict: denied, errors: [limit-labels]}
