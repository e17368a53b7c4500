apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
# Needs the Prometheus operator's CRDs.
resources:
- service-monitor.yaml
- alerts.yaml
