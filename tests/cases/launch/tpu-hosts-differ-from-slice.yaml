# expect: warn
# effect: hangs
# why: A 4x4 slice has 16 chips, which is 4 hosts of 4, and the group has numOfHosts 2.
# source: https://github.com/ai-on-gke/kuberay-tpu-webhook/blob/main/Troubleshooting.md
# mentions: 4x4
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: tune, namespace: team-a}
spec:
  entrypoint: python tune.py
  shutdownAfterJobFinishes: true
  rayClusterSpec:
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
      maxReplicas: 1
      numOfHosts: 2
      template:
        spec:
          nodeSelector: {cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice, cloud.google.com/gke-tpu-topology: 4x4}
          containers:
          - name: ray
            image: registry.example.com/train:1
            resources:
              limits: {google.com/tpu: '4'}
