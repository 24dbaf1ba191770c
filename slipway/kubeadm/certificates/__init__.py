"""The certificates of a kubeadm cluster: when they expire, and their renewal."""
