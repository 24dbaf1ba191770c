"""What `slipway timeline` and `slipway graph` show, from what Pulumi keeps anyway."""
