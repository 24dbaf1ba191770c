"""What goes into any cluster."""
