{{- $prefix := include "foresail.prefix" . }}
{{- $monitoring := .Values.monitoring | default dict }}
{{- $labels := merge (include "foresail.labels" $prefix | fromYaml) ($monitoring.labels | default dict) }}
{{- if $monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $prefix }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: {{ $prefix }}-metrics
  endpoints:
    - port: metrics
{{- end }}
{{- if $monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $prefix }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- toYaml $labels | nindent 4 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $prefix }}-dashboard
  namespace: {{ quote .Release.Namespace }}
  labels: {{- toYaml (merge (dict "grafana_dashboard" "1") $labels) | nindent 4 }}
data:
  foresail.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
