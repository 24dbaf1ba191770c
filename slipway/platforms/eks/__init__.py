"""EKS on AWS."""
