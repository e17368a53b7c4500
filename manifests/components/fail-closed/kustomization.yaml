apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
# The base already fails closed. After fail-open, this is the chart's workloads.failurePolicy=Fail.
patches:
- target: {kind: MutatingWebhookConfiguration, name: gangkeeper}
  patch: |
    - {op: replace, path: /webhooks/1/failurePolicy, value: Fail}
- target: {kind: ValidatingWebhookConfiguration, name: gangkeeper}
  patch: |
    - {op: replace, path: /webhooks/2/failurePolicy, value: Fail}
