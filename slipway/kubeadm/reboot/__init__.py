"""Reboots a kubeadm cluster's hosts, one at a time."""
