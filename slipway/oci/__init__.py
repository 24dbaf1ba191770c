"""OCI without Pulumi: credentials, calls, IAM policies, machines and teardown."""
