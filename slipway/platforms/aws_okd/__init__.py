"""OKD on AWS."""
