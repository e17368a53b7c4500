apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata: {name: torch}
spec:
  mlPolicy: {numNodes: 1, torch: {}}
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
                schedulerName: yunikorn
                containers:
                - name: node
                  image: registry.example.com/train:1
                  volumeMounts: [{name: shm, mountPath: /dev/shm}]
                volumes: [{name: shm, emptyDir: {medium: Memory}}]
---
# YuniKorn has no topology objects, so a policy names the levels.
apiVersion: gangkeeper.dev/v1alpha1
kind: GangPolicy
metadata: {name: levels}
spec:
  topology:
    levels:
    - {name: block, nodeLabel: example.com/block}
    - {name: rack, nodeLabel: example.com/rack}
