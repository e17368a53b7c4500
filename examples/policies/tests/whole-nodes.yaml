apiVersion: gangkeeper.dev/v1alpha1
kind: Test
metadata: {name: whole-nodes}
policies: [../whole-nodes.yaml]
cluster: [../../cluster]
cases:
- name: two pods of 8 GPUs are admitted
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
- name: four pods of 4 are refused
  object:
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: train}
    spec:
      runtimeRef: {name: torch-gang}
      trainer:
        numNodes: 4
        resourcesPerNode: {limits: {nvidia.com/gpu: 4}}
  expect: {verdict: denied, errors: [whole-nodes]}
- name: a job that fits one node may split it
  object:
    apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: train}
    spec:
      runtimeRef: {name: torch-gang}
      trainer:
        numNodes: 2
        resourcesPerNode: {limits: {nvidia.com/gpu: 4}}
  expect: {verdict: admitted}
