apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
# Needs the Prometheus operator's CRDs.
resources:
- service-monitor.yaml
- alerts.yaml
patches:
- target: {kind: Deployment, name: gangkeeper-reporter}
  patch: |
    - {op: test, path: /spec/template/spec/containers/0/args/1, value: "--bind=127.0.0.1:8080"}
    - {op: replace, path: /spec/template/spec/containers/0/args/1, value: "--bind=:8080"}
