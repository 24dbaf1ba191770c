"""Backups of a kubeadm cluster, and the way back from one."""
