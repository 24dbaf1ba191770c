# kubeadm with separate etcd hosts, ingress nodes, a public API and public DNS.
config:
  aws:region: eu-central-1
  slipway:name: aws-prod
  slipway:platform: aws-kubeadm
  slipway:protect: true
  slipway:kubernetes:
    version: "1.35"
    podCidr: 10.244.0.0/16
    serviceCidr: 10.96.0.0/16
  slipway:network:
    cidr: 10.30.0.0/16
    zones: 3
    nat: perZone
  slipway:dns:
    baseDomain: k8s.example.com
    parentZone: example.com
    wildcard: apps
  slipway:access:
    allowedCidrs: [198.51.100.0/24] # A placeholder: put your own range here.
    publicApi: true
  slipway:controlPlane:
    count: 3
    machine: m6i.xlarge
    etcd: {count: 3, machine: m6i.large}
  slipway:pools:
    infra: {count: 2, machine: m6i.large, ingress: true}
    compute: {count: 2, machine: m6i.xlarge, diskGb: 100}
  slipway:backup:
    to: s3 # Slipway makes the bucket and the key, and both outlive the stack.
    every: 6h
    keep: 28
  slipway:serviceAccounts:
    deployer: {namespace: apps, role: edit}
