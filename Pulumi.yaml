name: slipway
description: Kubernetes platforms that come up the first time and leave nothing behind
runtime:
  name: python
  options:
    toolchain: pip # Or a uv.lock or poetry.lock in a folder above would choose it.
    virtualenv: .venv
stackConfigDir: stacks
