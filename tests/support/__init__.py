"""What tests/compat stands on. Unlike that folder, this one changes with Slipway's internals."""
