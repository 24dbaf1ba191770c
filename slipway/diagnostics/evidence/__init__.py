"""Bundles: what someone who was not there needs to see why a stack failed."""
