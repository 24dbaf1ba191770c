"""What Slipway asks of the Pulumi run that it is part of. docs/engines.md lists what it assumes of the engine."""
