"""The smallest whole platform. Copied into slipway/platforms/, it would need no edit elsewhere."""
