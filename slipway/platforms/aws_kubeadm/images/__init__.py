"""Golden images: node images on AWS that hold Kubernetes already."""
