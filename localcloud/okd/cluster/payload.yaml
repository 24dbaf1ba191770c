apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: system-bootstrap-node-bootstrapper}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:node-bootstrapper"}
subjects: [{kind: ServiceAccount, name: node-bootstrapper, namespace: openshift-machine-config-operator}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: openshift-stand-ins}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {kind: ServiceAccount, name: default, namespace: openshift-cloud-controller-manager}
  - {kind: ServiceAccount, name: default, namespace: openshift-ingress}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: aws-cloud-controller-manager, namespace: openshift-cloud-controller-manager}
spec:
  selector: {matchLabels: {k8s-app: aws-cloud-controller-manager}}
  template:
    metadata: {labels: {k8s-app: aws-cloud-controller-manager}}
    spec:
      hostNetwork: true
      dnsPolicy: Default
      nodeSelector: {node-role.kubernetes.io/master: ""}
      tolerations:
        - {key: node-role.kubernetes.io/master, operator: Exists}
        - {key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists}
      volumes: # Only the host knows where its metadata is, and trusts the world's authority.
        - {name: environment, hostPath: {path: /etc/environment}}
        - {name: trust, hostPath: {path: /etc/ssl/certs}}
      containers:
        - name: cloud-controller-manager
          image: registry.k8s.io/localcloud/stand-ins:1
          command: [env, SSL_CERT_FILE=/host/certs/ca-certificates.crt, python, aws_controller, --cloud-provider=aws]
          env: [{name: KUBERNETES_SERVICE_HOST, value: "$api"}, {name: KUBERNETES_SERVICE_PORT, value: "6443"}]
          volumeMounts:
            - {name: environment, mountPath: /host/environment, readOnly: true}
            - {name: trust, mountPath: /host/certs, readOnly: true}
---
apiVersion: operator.openshift.io/v1
kind: CloudCredential
metadata: {name: cluster}
spec: {credentialsMode: "$mode"}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: ebs.csi.aws.com}
spec: {attachRequired: true}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: gp3-csi, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: ebs.csi.aws.com
parameters: {type: gp3, encrypted: "true"}
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: openshift-default}
spec: {controller: traefik.io/ingress-controller}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: router, namespace: openshift-ingress}
data:
  routes.yaml: |
    http:
      routers:
        ready: {entryPoints: [stats], rule: "PathPrefix(`/healthz`)", service: ping@internal}
        console: {entryPoints: [https], rule: "Host(`console-openshift-console.$apps`)", service: ping@internal}
