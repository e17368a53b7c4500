apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
# While gangkeeper is down, jobs are admitted as they were written.
patches:
- target: {kind: MutatingWebhookConfiguration, name: gangkeeper}
  patch: |
    - {op: replace, path: /webhooks/0/failurePolicy, value: Ignore}
    - {op: replace, path: /webhooks/1/failurePolicy, value: Ignore}
- target: {kind: ValidatingWebhookConfiguration, name: gangkeeper}
  patch: |
    - {op: replace, path: /webhooks/0/failurePolicy, value: Ignore}
    - {op: replace, path: /webhooks/2/failurePolicy, value: Ignore}
    - {op: replace, path: /webhooks/3/failurePolicy, value: Ignore}
