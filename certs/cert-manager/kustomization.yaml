apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../manifests/base
- certificates.yaml
patches:
- target: {group: admissionregistration.k8s.io, name: gangkeeper}
  patch: |
    - op: add
      path: /metadata/annotations
      value: {cert-manager.io/inject-ca-from: gangkeeper-system/gangkeeper}
- target: {kind: Deployment, name: gangkeeper}
  patch: |
    - op: test
      path: /spec/template/spec/containers/0/args/1
      value: --cert-secret=gangkeeper-system/gangkeeper-certs
    - op: replace
      path: /spec/template/spec/containers/0/args/1
      value: --cert-dir=/certs
    - op: add
      path: /spec/template/spec/containers/0/volumeMounts/-
      value: {name: certs, mountPath: /certs, readOnly: true}
    - op: add
      path: /spec/template/spec/volumes/-
      value: {name: certs, secret: {secretName: gangkeeper-tls, defaultMode: 288}} # 0440
# gangkeeper keeps no certificates in this mode, so it loses its Secret and its rights for that.
- target: {name: gangkeeper-certs}
  patch: |
    $patch: delete
    kind: any
    metadata: {name: any}
