# expect: warn
# effect: hangs
# why: The workers ask for TPUs and select no slice topology, which Ray's autoscaler and GKE's TPU webhook both need.
# source: https://github.com/ray-project/ray/pull/53914
# mentions: gke-tpu-topology
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: ray, namespace: team-a}
spec:
  enableInTreeAutoscaling: true
  headGroupSpec:
    template:
      spec:
        containers:
        - name: ray
          image: registry.example.com/train:1
          resources:
            limits: {cpu: '2', memory: 8Gi}
  workerGroupSpecs:
  - groupName: workers
    replicas: 1
    minReplicas: 1
    maxReplicas: 2
    numOfHosts: 4
    template:
      spec:
        nodeSelector: {cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice}
        containers:
        - name: ray
          image: registry.example.com/train:1
          resources:
            limits: {google.com/tpu: '4'}
