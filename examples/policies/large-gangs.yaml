# A gang of 32 GPUs or more stays in one block, and says who pays. Smaller ones may go anywhere.
apiVersion: gangkeeper.dev/v1alpha1
kind: GangPolicy
metadata: {name: large-gangs}
spec:
  match:
    minResources: {nvidia.com/gpu: 32}
  topology: {required: block}
  limits:
    widestLevel: block
    requiredLabels: [cost-center]
