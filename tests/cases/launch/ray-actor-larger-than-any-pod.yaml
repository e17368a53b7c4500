# expect: report
# effect: hangs
# why: A Serve replica needs 3 cpu on one Ray node, and each of the three pods offers 2.
# source: https://github.com/ray-project/kuberay/issues/1090
# mentions: num_cpus
apiVersion: ray.io/v1
kind: RayService
metadata: {name: serve, namespace: team-a}
spec:
  serveConfigV2: |
    applications:
    - name: app
      import_path: app:main
      deployments:
      - name: Model
        num_replicas: 1
        ray_actor_options:
          num_cpus: 3
  rayClusterConfig:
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
      replicas: 2
      minReplicas: 2
      maxReplicas: 2
      template:
        spec:
          containers:
          - name: ray
            image: registry.example.com/train:1
            resources:
              limits: {cpu: '2', memory: 8Gi}
