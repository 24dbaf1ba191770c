{{- with .Values.claim }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: {{ quote . }}}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
{{- end }}
{{- with .Values.ownNamespace }}
---
apiVersion: v1
kind: Namespace
metadata: {name: {{ quote . }}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: greetings.hello.test}
spec:
  group: hello.test
  scope: Namespaced
  names: {kind: Greeting, plural: greetings}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: {{ $.Release.Name }}, namespace: {{ quote . }}}
spec:
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  selector: {matchLabels: {app: {{ $.Release.Name }}}}
  template:
    metadata: {labels: {app: {{ $.Release.Name }}}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - {name: store, image: {{ quote $.Values.image }}, command: [sleep, inf], volumeMounts: [{name: data, mountPath: /data}]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 1Gi}}
{{- end }}
