#!/bin/sh
# Runs the real controller. Only the host knows where its metadata is, and the well-known address is never used.
AWS_EC2_METADATA_SERVICE_ENDPOINT=$(sed -n 's/^AWS_EC2_METADATA_SERVICE_ENDPOINT=//p' /host/environment | tr -d '"')
: "${AWS_EC2_METADATA_SERVICE_ENDPOINT:?this node is not an EC2 instance}"
export AWS_EC2_METADATA_SERVICE_ENDPOINT SSL_CERT_FILE=/host/certs/ca-certificates.crt
exec /opt/controller "$@"
