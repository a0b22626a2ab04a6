{{/* Each takes the root context as .root and the component's name as .name. */}}

{{- define "envop.selector" -}}
app.kubernetes.io/name: {{ .name }}
{{- end }}

{{- define "envop.metadata" -}}
name: {{ .name }}
{{- if not .clusterScoped }}
namespace: {{ .namespace | default .root.Release.Namespace | quote }}
{{- end }}
labels:
  {{ include "envop.selector" . }}
  app.kubernetes.io/instance: {{ .root.Release.Name }}
  app.kubernetes.io/part-of: environment-operator
  app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
  {{- range $key, $value := .labels }}
  {{ $key | quote }}: {{ $value | quote }}
  {{- end }}
{{- end }}

{{- define "envop.pod" -}}
{{- with .root.Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- with .root.Values.nodeSelector }}
nodeSelector: {{ toJson . }}
{{- end }}
{{- with .root.Values.tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- with .root.Values.priorityClassName }}
priorityClassName: {{ . | quote }}
{{- end }}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile: { type: RuntimeDefault }
{{- end }}

{{- define "envop.container" -}}
{{- /* A number in a values file is a float, which toString would write as 2.0300131e+07. */ -}}
{{- $tag := .root.Values.image.tag | default .root.Chart.AppVersion | toJson | trimAll "\"" -}}
image: {{ printf "%s:%s" .root.Values.image.repository $tag | quote }}
imagePullPolicy: {{ .root.Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
startupProbe:
  httpGet: { path: {{ .readyPath }}, port: 8080 }
  periodSeconds: 1
  failureThreshold: 300
livenessProbe:
  httpGet: { path: /healthz, port: 8080 }
  periodSeconds: 20
  timeoutSeconds: 10
{{- end }}

{{/* A Kubernetes quantity such as 20Gi, in bytes. */}}
{{- define "envop.bytes" -}}
{{- $text := toString . }}
{{- $units := dict "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 }}
{{- mulf (regexFind "^[0-9.]+" $text) (get $units (regexFind "[A-Za-z]+$" $text)) | int64 }}
{{- end }}
