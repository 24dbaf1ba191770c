"""The seconds that the model of a first `up` is made of. The floors use the first three groups alone."""

# Typical, from small samples of public logs.
NAT = 103
LOAD_BALANCER, TARGETS = 150, 90
EKS_CLUSTER, NODE_GROUP = 540, 130
OKE_CLUSTER, NODE_POOL = 370, 240

# Assumed.
CALL = 2  # Any cloud resource that has no time of its own here.
EC2_INSTANCE, OCI_INSTANCE, BOOT = 15, 40, 25
ZONE, RECORD = 45, 35  # Route 53's provider waits until a change is in sync.
IAM = 10
EKS_ADDON = 15
OCI_LOAD_BALANCER = 45
HEALTH_CHECKS = 10
DOWNLOADS, PULL = 30, 10  # What a real network adds to an install, and to a pod's start.
OKD_API, OKD_BOOTSTRAP, OKD_WORKER, OKD_OPERATORS, OKD_ROUTERS = 240, 720, 360, 600, 120
CONTROL_PLANE_JOIN = 15  # Rehearsals under heavy load took 45, which would flatter the ratio.

# Work that any installer has to do: the least seen in rehearsals, less Slipway's part of the step.
INSTALL, TOOLS, PACKAGE = 10 + DOWNLOADS, 2 + DOWNLOADS, 4
ETCD, INIT, WORKER_JOIN = 12, 18, 6
POD = 4 + PULL

# Slipway's own part of each step, by probe, script or verb: the least seen in rehearsals.
OWN = {
    "key": 0.6,
    "first-contact": 2,
    "sentinel": 0.6,
    "authorized-keys": 0.2,
    "adoption": 1,
    "fitness": 2,
    "api-name": 0.2,
    "release": 0.4,
    "oci-resolver": 2,
    "oci-instance-principal": 10,
    "aws-instance-profile": 15,
    "eks-access-entry": 5,
    "oke-kubeconfig": 1,
    "eks-kubeconfig": 1,
    "kubeadm-kubeconfig": 5,
    "kubernetes-api": 2,
    "nodes": 1,
    "first-nodes": 1,
    "node-settings": 1,
    "pool-settings": 1,
    "service-accounts": 1,
    "lift-fence": 0.4,
    "helm-release": 1,
    "addons": 5,
    "rollout": 1,
    "ingress": 4,
    "pod-network": 1,
    "aws-target-health": 1,
    "backup-vault": 2,
    "backup-schedule": 29,
    "backups": 5,
    "okd-files": 9,
    "okd-launch-bootstrap": 3,
    "okd-operators": 14,
    "okd-console": 6,
}

# Slipway's own, assumed.
JOIN, OTHER_STEP, EMPTY_STEP = 4, 2, 0.05
PROGRAM = 6  # From `pulumi up --skip-preview` to the first resource, with the preflight.
LOGIN = 0.8  # Through the bastion, over a round trip of 50 ms.
NOTICE = 1.0  # From a condition becoming true to the gate seeing it, on average.
SETTLING = 1.3  # For each further pass: a second's rest, and a look.
