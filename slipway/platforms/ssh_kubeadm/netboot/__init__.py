"""Installs Debian on an empty machine, from the host with the role `boot`."""
