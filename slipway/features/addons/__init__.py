"""Add-ons: charts that the stack names, short names for the usual ones, and the certificate of ingress."""
