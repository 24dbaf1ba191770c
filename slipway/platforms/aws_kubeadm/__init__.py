"""The platform aws-kubeadm: kubeadm on EC2."""
