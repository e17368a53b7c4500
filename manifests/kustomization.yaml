apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- base
# No image is published. Build and push one (docs/install.md), and name it here.
images:
- name: gangkeeper
  newName: gangkeeper
