# The real chart's names and defaults. values.schema.json refuses its other values, which would have no effect here.
namespace: kube-system
image: {tag: v1.35.0} # Whatever the tag, the same program runs.
args: [--v=2, --cloud-provider=aws]
env: []
hostNetworking: false
nodeSelector: {node-role.kubernetes.io/control-plane: ""}
tolerations:
  - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
  - {key: node.cloudprovider.kubernetes.io/uninitialized, value: "true", effect: NoSchedule}
resources: {requests: {cpu: 200m}}
