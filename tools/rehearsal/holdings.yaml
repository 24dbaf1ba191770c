apiVersion: v1
kind: Service
metadata: {name: direct}
spec:
  type: LoadBalancer
  selector: {app: hello}
  ports: [{port: 8080}]
---
apiVersion: apps/v1
kind: StatefulSet # It would make its pod and its claim anew, if it were let.
metadata: {name: store}
spec:
  selector: {matchLabels: {app: store}}
  template:
    metadata: {labels: {app: store}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: store
          image: docker.io/library/busybox:1.37
          command: [sh, -c, 'date > /data/started && exec sleep inf']
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 1Gi}}
