apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
# While gangkeeper is down, jobs are admitted as they were written.
patches:
- target: {group: admissionregistration.k8s.io, name: gangkeeper}
  patch: |
    - {op: replace, path: /webhooks/0/failurePolicy, value: Ignore}
