{{- include "gangkeeper.fillValues" . -}}
{{- if .Values.certManager.enabled }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: gangkeeper-self-signed
  {{- include "gangkeeper.metadata" . | nindent 2 }}
spec:
  selfSigned: {}
---
# A CA of its own, so that renewing the serving certificate changes no caBundle.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: gangkeeper-ca
  {{- include "gangkeeper.metadata" . | nindent 2 }}
spec:
  isCA: true
  commonName: gangkeeper-ca
  secretName: gangkeeper-ca
  duration: 87600h
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {name: gangkeeper-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: gangkeeper-ca
  {{- include "gangkeeper.metadata" . | nindent 2 }}
spec:
  ca: {secretName: gangkeeper-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: gangkeeper
  {{- include "gangkeeper.metadata" . | nindent 2 }}
spec:
  dnsNames: [gangkeeper.{{ include "gangkeeper.namespace" . }}.svc]
  secretName: gangkeeper-tls
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {name: gangkeeper-ca}
{{- end }}
