"""Ports that load balancers and firewalls must agree on."""

API = 6443
INGRESS_HTTP = 30080
INGRESS_HTTPS = 30443
