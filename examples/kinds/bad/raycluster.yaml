# An autoscaled cluster suspends a group. KubeRay would leave an event, and create no pods.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: train
  labels: {volcano.sh/queue-name: research}
spec:
  enableInTreeAutoscaling: true
  headGroupSpec:
    rayStartParams: {}
    template:
      spec:
        containers:
        - name: ray
          image: rayproject/ray:2.52.0
          resources:
            limits: {cpu: "2", memory: 8Gi}
  workerGroupSpecs:
  - groupName: workers
    replicas: 2
    minReplicas: 2
    maxReplicas: 2
    suspend: true
    rayStartParams: {}
    template:
      spec:
        containers:
        - name: ray
          image: rayproject/ray:2.52.0
          resources:
            limits: {cpu: "16", memory: 128Gi, nvidia.com/gpu: "8"}
