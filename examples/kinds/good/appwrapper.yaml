# A job and its Service, which are created together.
apiVersion: workload.codeflare.dev/v1beta2
kind: AppWrapper
metadata:
  name: train
spec:
  components:
  - template:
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
