"""`slipway init --inventory`: reads an Ansible inventory without Ansible, and turns it into a stack's settings."""
