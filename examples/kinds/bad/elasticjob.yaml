# Memory is written in Gi, and not in GB.
apiVersion: elastic.pytorch.org/v1alpha1
kind: ElasticJob
metadata:
  name: train
spec:
  rdzvEndpoint: etcd-service:2379
  minReplicas: 1
  maxReplicas: 2
  replicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers:
          - name: worker
            image: registry.example.com/train:1
            resources:
              limits: {cpu: "16", memory: 128GB, nvidia.com/gpu: "8"}
