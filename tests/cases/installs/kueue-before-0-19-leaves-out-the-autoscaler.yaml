# expect: allow
# effect: never-starts
# why: Up to 0.18 Kueue does not count Ray's autoscaler container, so three pods of 4 CPUs fit a quota of 12.
# warnings: tolerated
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: gpu}
spec: {}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: shared}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: gpu
      resources:
      - {name: cpu, nominalQuota: '12'}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: research, namespace: team-a}
spec: {clusterQueue: shared}
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: train
  namespace: team-a
  labels: {kueue.x-k8s.io/queue-name: research}
  annotations: {kueue.x-k8s.io/elastic-job: 'true'}
spec:
  headGroupSpec:
    rayStartParams: {}
    template:
      spec:
        containers:
        - name: main
          image: registry.example.com/train:1
          resources:
            limits: {cpu: '4'}
  workerGroupSpecs:
  - groupName: workers
    replicas: 2
    minReplicas: 2
    maxReplicas: 2
    rayStartParams: {}
    template:
      spec:
        containers:
        - name: main
          image: registry.example.com/train:1
          resources:
            limits: {cpu: '4'}
  enableInTreeAutoscaling: true
