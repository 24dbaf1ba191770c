apiVersion: v1
kind: Pod
metadata: {name: privileged}
spec:
  volumes: [{name: node, hostPath: {path: /}}]
  containers:
    - name: shell
      image: docker.io/library/busybox:1.37
      securityContext: {privileged: true}
      volumeMounts: [{name: node, mountPath: /node}]
