apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}}
data: {index.html: {{ printf "%s from %s" .Values.greeting .Chart.Version | b64enc }}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}}
spec:
  selector: {matchLabels: {app: {{ .Release.Name }}}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
      annotations: {checksum: {{ print .Values.greeting .Chart.Version | sha256sum | quote }}}
    spec:
      terminationGracePeriodSeconds: 1
      volumes:
        - {name: page, secret: {secretName: {{ .Release.Name }}}}
        - {name: data, {{ with .Values.claim }}persistentVolumeClaim: {claimName: {{ quote . }}}{{ else }}emptyDir: {}{{ end }}}
      containers:
        - name: hello
          image: {{ quote .Values.image }}
          command: [httpd, -f, -p, "8080", -h, /page]
          volumeMounts: [{name: page, mountPath: /page}, {name: data, mountPath: /data}]
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2}
---
apiVersion: v1
kind: Service
metadata: {name: {{ .Release.Name }}}
spec:
  selector: {app: {{ .Release.Name }}}
  ports: [{port: 80, targetPort: 8080}]
{{- with .Values.host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: {{ $.Release.Name }}}
spec:
  rules:
    - host: {{ quote . }}
      http:
        paths: [{path: /, pathType: Prefix, backend: {service: {name: {{ $.Release.Name }}, port: {number: 80}}}}]
{{- end }}
{{- with .Values.hookImage }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $.Release.Name }}-migrate
  annotations: {helm.sh/hook: "pre-install,pre-upgrade"}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: migrate, image: {{ quote . }}, command: [sh, -c, ":"]}]
{{- end }}
