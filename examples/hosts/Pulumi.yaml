name: hosts
description: A network, two hosts and a gate of its own, from Slipway's components
runtime:
  name: python
  options:
    toolchain: pip
    virtualenv: .venv
