apiVersion: gangkeeper.dev/v1alpha1
kind: Test
metadata: {name: teams}
policies: [policy.yaml]
cluster: [../../../examples/cluster]
namespace: team-a
cases:
- name: a job that names no queue and no level gets both
  object:
    apiVersion: scheduling.volcano.sh/v1beta1
    kind: PodGroup
    metadata:
      name: small
      annotations: {gangkeeper.dev/pod-resources: '{"nvidia.com/gpu": 8}'}
    spec: {minMember: 2}
  expect:
    verdict: admitted
    warnings: []
    object:
      spec:
        queue: research
        minResources: {nvidia.com/gpu: 16}
        networkTopology: {mode: hard, highestTierAllowed: 1}
- name: a job above 16 GPUs is refused
  object:
    apiVersion: scheduling.volcano.sh/v1beta1
    kind: PodGroup
    metadata:
      name: large
      annotations: {gangkeeper.dev/pod-resources: '{"nvidia.com/gpu": 8}'}
    spec: {minMember: 3}
  expect: {verdict: denied, errors: [limit-resources]}
- name: the pre-training run may be larger
  today: "2027-03-31"
  object: &pre-training
    apiVersion: scheduling.volcano.sh/v1beta1
    kind: PodGroup
    metadata:
      name: llm-1
      annotations: {gangkeeper.dev/pod-resources: '{"nvidia.com/gpu": 8}'}
    spec: {minMember: 3}
  expect: {verdict: admitted}
- name: but not once its exception has expired
  today: "2027-04-01"
  object: *pre-training
  expect: {verdict: denied, errors: [limit-resources]}
