# expect: report
# effect: runs-otherwise
# why: The CRD is that of Volcano 1.10, which has no networkTopology. The API server drops the tier, so the required level does nothing.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podgroups.scheduling.volcano.sh
  annotations: {gangkeeper.dev/abridged: 'true'}
spec:
  versions:
  - schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              minMember: {type: integer}
              minResources: {type: object}
              minTaskMember: {type: object}
              priorityClassName: {type: string}
              queue: {type: string}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: default}
spec: {weight: 1}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: train
  namespace: team-a
  annotations: {gangkeeper.dev/topology-required: '1'}
spec:
  minAvailable: 2
  schedulerName: volcano
  tasks:
  - name: worker
    replicas: 2
    template:
      spec:
        containers:
        - name: main
          image: registry.example.com/train:1
          resources:
            limits: {nvidia.com/gpu: '8'}
