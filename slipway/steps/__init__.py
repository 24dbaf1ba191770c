"""The entry point that Pulumi state calls: python -m slipway.steps VERB."""
