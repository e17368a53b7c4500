apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata: {name: torch}
spec:
  mlPolicy: {numNodes: 1, torch: {}}
  podGroupPolicy: {volcano: {}}
  template:
    spec:
      replicatedJobs:
      - name: node
        template:
          metadata:
            labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}
          spec:
            template:
              spec:
                schedulerName: volcano
                containers:
                - name: node
                  image: registry.example.com/train:1
                  volumeMounts: [{name: shm, mountPath: /dev/shm}]
                volumes: [{name: shm, emptyDir: {medium: Memory}}]
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata: {name: rack-a}
spec:
  tier: 1
  tierName: rack
  members:
  - type: Node
    selector:
      labelMatch:
        matchLabels: {example.com/rack: a}
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata: {name: rack-b}
spec:
  tier: 1
  tierName: rack
  members:
  - type: Node
    selector:
      labelMatch:
        matchLabels: {example.com/rack: b}
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata: {name: block-one}
spec:
  tier: 2
  tierName: block
  members:
  - {type: HyperNode, selector: {exactMatch: {name: rack-a}}}
  - {type: HyperNode, selector: {exactMatch: {name: rack-b}}}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: default}
spec: {weight: 1}
