# The Pod Security level of the accounts' namespaces.

# With an empty level, the namespace is only marked as Slipway's.
namespace_object() {
  jq -n --arg name "$1" --arg level "$2" '{apiVersion: "v1", kind: "Namespace", metadata: {name: $name, labels: (
    {"slipway-owner": "service-accounts"} + if $level == "" then {} else {"pod-security.kubernetes.io/enforce": $level} end)}}'
}

apply_namespace() {
  kubectl apply --server-side --validate=false --force-conflicts --field-manager slipway "${@:3}" -f - \
    <<<"$(namespace_object "$1" "$2")"
}

# These three take the input of service-accounts.sh.

# The first release did not mark its namespaces. It made each with `kubectl create`, just before it made its objects.
mark_earlier_namespaces() {
  local earlier namespace
  earlier=$({
    kubectl get serviceaccounts,secrets -A -l "$(jq -r .selector <<<"$1")" -o json
    kubectl get namespaces --show-managed-fields -o json
  } | jq -rs '
    [.[0].items[]?.metadata] as $own
    | select(any($own[]; .name == "slipway-admin" and .annotations["slipway-marks-namespaces"] == null))
    | .[1].items[]?.metadata
    | (.creationTimestamp | fromdate) as $made | .name as $name
    | select(any(.managedFields[]?; .manager == "kubectl-create") and any($own[]; .namespace == $name))
    | select(any($own[]; (.creationTimestamp | fromdate) - $made | . >= 0 and . <= 60))
    | $name')
  for namespace in $earlier; do
    apply_namespace "$namespace" ''
  done
}

# A role that is bound in a namespace, such as cluster-admin, may edit that namespace's own labels.
guard_levels() {
  # Kubernetes has these policies from 1.30 on.
  [[ $(kubectl get --raw /apis/admissionregistration.k8s.io/v1) == *validatingadmissionpolicies* ]] || return 0
  kubectl apply --server-side --validate=false --force-conflicts --field-manager slipway -f - \
    <<<"$(jq '{apiVersion: "v1", kind: "List", items: .guards}' <<<"$1")" >/dev/null
}

# Unless the config names a level, only Slipway's namespaces get one, and a level that a person set stays.
# OKD's label syncer is no person, and leaves a label alone once another manager has it.
enforce_levels() {
  local rows namespace level setting chosen present ours warnings
  rows=$(kubectl get namespaces --show-managed-fields -o json | jq -r --argjson wanted "$(jq .namespaces <<<"$1")" '
    "pod-security.kubernetes.io/enforce" as $key
    | .items[]?.metadata | select($wanted[.name])
    | [.managedFields[]? | select(.fieldsV1["f:metadata"]["f:labels"]["f:" + $key]).manager] as $managers
    | ($managers - ["slipway", "pod-security-admission-label-synchronization-controller", "cluster-policy-controller"])
      as $people
    | [.name, ($wanted[.name] | .level, .setting, .chosen), .labels[$key] // "nothing",
      .labels["slipway-owner"] == "service-accounts" and $people == []] | map(tostring) | join(" ")')
  while read -r namespace level setting chosen present ours && [[ -n $namespace ]]; do
    if [[ $chosen == false && $ours == true && $present != "$level" ]]; then
      # Such pods would run on, and fail to come back on some later day.
      warnings=$(apply_namespace "$namespace" "$level" --dry-run=server 2>&1 | grep ^Warning) || true
      [[ $warnings != *'violate the new PodSecurity'* ]] ||
        fail "$setting: the default, $level, would refuse pods that run in $namespace."$'\n'"$warnings" \
          "Set it to privileged to allow such pods, or to $level to refuse new ones."
    fi
    if [[ $chosen == true || $ours == true ]]; then
      apply_namespace "$namespace" "$level"
      present=$level
    fi
    echo "Pod Security: $namespace enforces $present"
  done <<<"$rows"
}
