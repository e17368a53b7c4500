apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../chart/crd
- namespace.yaml
- rbac.yaml
- reader.yaml
- secret.yaml
- requests.yaml
- service.yaml
- deployment.yaml
- reporter.yaml
- disruption-budget.yaml
- registrations.yaml
# No image is published. Build and push one (docs/install.md), and name it here, for all overlays.
images:
- name: gangkeeper
  newName: gangkeeper
