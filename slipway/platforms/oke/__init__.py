"""The platform oke: OCI's managed Kubernetes."""
