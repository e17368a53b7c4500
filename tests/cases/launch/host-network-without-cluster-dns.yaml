# expect: warn
# effect: hangs
# why: On the host's network the default dnsPolicy uses the node's resolver, so the worker's init container never finds the master's Service.
# source: https://github.com/kubeflow/pytorch-operator/issues/352
# mentions: dnsPolicy, ClusterFirstWithHostNet
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: train, namespace: team-a}
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template:
        spec:
          hostNetwork: true
          containers:
          - name: pytorch
            image: registry.example.com/train:1
            resources:
              limits: {nvidia.com/gpu: '4'}
            volumeMounts:
            - {name: shm, mountPath: /dev/shm}
          volumes:
          - name: shm
            emptyDir: {medium: Memory}
    Worker:
      replicas: 1
      template:
        spec:
          hostNetwork: true
          containers:
          - name: pytorch
            image: registry.example.com/train:1
            resources:
              limits: {nvidia.com/gpu: '4'}
            volumeMounts:
            - {name: shm, mountPath: /dev/shm}
          volumes:
          - name: shm
            emptyDir: {medium: Memory}
