# Teams' gangs are kept as tight as they can be, within a size limit that one run may exceed.
apiVersion: gangkeeper.dev/v1alpha1
kind: GangPolicy
metadata: {name: teams}
spec:
  match:
    namespaces: [team-*]
  defaults: {queue: research}
  topology:
    levels:
    - {name: block, nodeLabel: example.com/block, tier: 2}
    - {name: rack, nodeLabel: example.com/rack, tier: 1}
    required: auto
  limits:
    maxResources: {nvidia.com/gpu: 16}
    widestLevel: block
    queues: [research]
  exceptions:
  - namespaces: [team-a]
    names: [llm-*]
    rules: [limit-resources]
    reason: quarterly pre-training run
    expires: "2027-03-31"
