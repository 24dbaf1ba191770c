"""Probes of a cluster, made from the admin host."""
