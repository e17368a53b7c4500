{{- include "gangkeeper.fillValues" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gangkeeper
  {{- include "gangkeeper.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "gangkeeper.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "gangkeeper.labels" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: gangkeeper
      terminationGracePeriodSeconds: 30
      {{- include "gangkeeper.podSettings" . | nindent 6 }}
      topologySpreadConstraints:
      # A preference for zones. For nodes a rule, which a cluster of one node still meets.
      {{- range $key, $otherwise := dict "kubernetes.io/hostname" "DoNotSchedule" "topology.kubernetes.io/zone" "ScheduleAnyway" }}
      - topologyKey: {{ $key }}
        maxSkew: 1
        whenUnsatisfiable: {{ $otherwise }}
        nodeTaintsPolicy: Honor
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels:
            {{- include "gangkeeper.labels" $ | nindent 12 }}
      {{- end }}
      containers:
      - name: gangkeeper
        {{- include "gangkeeper.containerSettings" . | nindent 8 }}
        args:
        - serve
        {{- if .Values.certManager.enabled }}
        - --cert-dir=/certs
        {{- else }}
        - --cert-secret={{ include "gangkeeper.namespace" . }}/gangkeeper-certs
        {{- end }}
        - --live
        - --requests-config-map={{ include "gangkeeper.namespace" . }}/gangkeeper-requests
        - --bind=:8443
        - --shutdown-delay=10s
        {{- if .Values.callers.verify }}
        - --verify-callers
        {{- range .Values.callers.trusted }}
        - {{ print "--trusted-caller=" . | quote }}
        {{- end }}
        {{- end }}
        {{- if not .Values.releaseReservations }}
        - --no-release-reservations
        {{- end }}
        {{- range include "gangkeeper.controllers" . | fromJsonArray }}
        - --controller-user={{ . }}
        {{- end }}
        {{- range .Values.extraArgs }}
        - {{ quote . }}
        {{- end }}
        ports:
        - {name: https, containerPort: 8443}
        readinessProbe:
          httpGet: {scheme: HTTPS, port: https, path: /readyz}
          periodSeconds: 5
          timeoutSeconds: 5
        # It asks nothing of the API server, whose outage a restart would not mend.
        livenessProbe:
          httpGet: {scheme: HTTPS, port: https, path: /healthz}
          periodSeconds: 10
          timeoutSeconds: 5
          failureThreshold: 6
        resources:
          {{- toYaml .Values.resources | nindent 10 }}
        volumeMounts:
        - {name: tmp, mountPath: /tmp}
        {{- if .Values.certManager.enabled }}
        - {name: certs, mountPath: /certs, readOnly: true}
        {{- end }}
      volumes:
      - name: tmp
        emptyDir: {medium: Memory, sizeLimit: 16Mi}  # So that no key reaches a node's disk.
      {{- if .Values.certManager.enabled }}
      - name: certs
        secret: {secretName: gangkeeper-tls, defaultMode: 288}  # 0440
      {{- end }}
