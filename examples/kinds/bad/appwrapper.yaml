# The path leads to the pod spec, and must lead to the template above it.
apiVersion: workload.codeflare.dev/v1beta2
kind: AppWrapper
metadata:
  name: train
spec:
  components:
  - podSets:
    - {path: template.spec.template.spec, replicas: 2}
    template:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: train}
      spec:
        parallelism: 2
        template:
          spec:
            restartPolicy: Never
            containers:
            - name: main
              image: registry.example.com/train:1
              resources:
                limits: {cpu: "16", memory: 128Gi, nvidia.com/gpu: "8"}
              volumeMounts: [{name: shm, mountPath: /dev/shm}]
            volumes: [{name: shm, emptyDir: {medium: Memory}}]
  - template:
      apiVersion: v1
      kind: Service
      metadata: {name: train}
      spec: {clusterIP: None}
