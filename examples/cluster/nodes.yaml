# Two racks in one block. Each rack has two nodes with 8 GPUs.
apiVersion: v1
kind: Node
metadata:
  name: gpu-a1
  labels: {kubernetes.io/hostname: gpu-a1, example.com/block: one, example.com/rack: a}
status:
  allocatable: {cpu: "96", memory: 1Ti, pods: "110", nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-a2
  labels: {kubernetes.io/hostname: gpu-a2, example.com/block: one, example.com/rack: a}
status:
  allocatable: {cpu: "96", memory: 1Ti, pods: "110", nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-b1
  labels: {kubernetes.io/hostname: gpu-b1, example.com/block: one, example.com/rack: b}
status:
  allocatable: {cpu: "96", memory: 1Ti, pods: "110", nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-b2
  labels: {kubernetes.io/hostname: gpu-b2, example.com/block: one, example.com/rack: b}
status:
  allocatable: {cpu: "96", memory: 1Ti, pods: "110", nvidia.com/gpu: "8"}
