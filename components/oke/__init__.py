"""OKE's own resources: the cluster, its add-ons, and its identities."""
