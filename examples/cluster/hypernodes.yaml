apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata: {name: rack-a}
spec:
  tier: 1
  tierName: rack
  members:
  - type: Node
    selector:
      labelMatch:
        matchLabels: {example.com/rack: a}
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata: {name: rack-b}
spec:
  tier: 1
  tierName: rack
  members:
  - type: Node
    selector:
      labelMatch:
        matchLabels: {example.com/rack: b}
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata: {name: block-one}
spec:
  tier: 2
  tierName: block
  members:
  - {type: HyperNode, selector: {exactMatch: {name: rack-a}}}
  - {type: HyperNode, selector: {exactMatch: {name: rack-b}}}
