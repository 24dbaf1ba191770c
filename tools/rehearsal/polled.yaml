# An app that is fit for a drain: two replicas apart, a budget, and time for Traefik to forget a pod that is going.
apiVersion: apps/v1
kind: Deployment
metadata: {name: polled}
spec:
  replicas: 2
  selector: {matchLabels: {app: polled}}
  template:
    metadata: {labels: {app: polled}}
    spec:
      terminationGracePeriodSeconds: 6
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app: polled}}
      containers:
        - name: polled
          image: docker.io/library/busybox:1.37
          command: [sh, -c, 'echo polled > /tmp/index.html && exec httpd -f -p 8080 -h /tmp']
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2}
          lifecycle: {preStop: {sleep: {seconds: 5}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: polled}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: polled}}
---
apiVersion: v1
kind: Service
metadata: {name: polled}
spec:
  selector: {app: polled}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: polled}
spec:
  rules:
    - host: "@HOST@"
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: {service: {name: polled, port: {number: 80}}}
