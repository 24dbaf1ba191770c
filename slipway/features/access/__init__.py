"""Access for pipelines and workloads: tunnel users, and the checks of what service accounts are given."""
