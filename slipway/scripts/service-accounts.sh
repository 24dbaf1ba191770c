#!/bin/bash
# Makes the cluster's service accounts and pull secrets match the config, and proves each account's token by a call.
# Stdin: JSON with the accounts, the objects to keep, the selector of those that are Slipway's, who pulls with what,
# and the namespaces' Pod Security levels with their guards.
# It may hold passwords, so no object is ever printed or made an argument.
set -euo pipefail
source lib/admin.sh
source lib/fail.sh
source lib/one-at-a-time.sh
source lib/pod-security.sh
source lib/pull-secrets.sh

input=$(cat)
one_at_a_time service-accounts
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
selector=$(jq -r .selector <<<"$input")
# shellcheck disable=SC2016
identify='"\(.kind) \(.metadata.name) \(.metadata.namespace // "")"'

accounts() {
  jq -r '.accounts[] | "\(.name) \(.namespace) \(.role // "-") \(.secret // "")"' <<<"$input"
}

refuse_bad_accounts() {
  local name namespace role
  kubectl get clusterroles,namespaces -o name >"$work/existing"
  kubectl get serviceaccounts -A -l "${selector/=/!=}" -o json | jq -r ".items[] | $identify" >"$work/foreign"
  while read -r name namespace role _; do
    [[ $role == - ]] || grep -qxF "clusterrole.rbac.authorization.k8s.io/$role" "$work/existing" ||
      fail "serviceAccounts.$name.role: the cluster has no ClusterRole $role." \
        "Use view, edit, admin or cluster-admin, or create the role first."
    ! grep -qxF "ServiceAccount $name $namespace" "$work/foreign" ||
      fail "serviceAccounts.$name: $namespace/$name exists already, and Slipway did not make it." \
        "Choose another name, or delete that account."
  done < <(accounts)
}

create_namespaces() {
  local namespace level
  while read -r namespace level; do
    grep -qxF "namespace/$namespace" "$work/existing" || apply_namespace "$namespace" "$level"
  done < <(jq -r '([.objects[].metadata.namespace // empty] | unique[]) as $it | "\($it) \(.namespaces[$it].level // "")"' <<<"$input")
}

# Deleting an account or its Secret revokes the tokens that were made from it.
prune() {
  local kind name namespace
  jq -r ".objects[] | $identify" <<<"$input" | sort >"$work/wanted"
  kubectl get serviceaccounts,rolebindings,clusterrolebindings,secrets -A -l "$selector" -o json |
    jq -r ".items[] | $identify" | sort >"$work/present"
  while read -r kind name namespace; do
    kubectl delete "$kind" --ignore-not-found ${namespace:+--namespace "$namespace"} -- "$name"
  done < <(comm -13 "$work/wanted" "$work/present")
}

# The token reaches kubectl in a private file that holds no other credential, and never in an argument.
prove() {
  local name=$1 namespace=$2 seen
  [[ -s $work/token ]] || return 1
  jq --arg file "$work/token" '.users[0].user = {tokenFile: $file}' "$work/admin" >"$work/config" || return 1
  seen=$(kubectl --kubeconfig "$work/config" auth whoami -o 'jsonpath={.status.userInfo.username}') || return 1
  [[ $seen == "system:serviceaccount:$namespace:$name" ]]
}

read_token() {
  local name=$1 namespace=$2 secret=$3
  if [[ -n $secret ]]; then
    kubectl get secret "$secret" --namespace "$namespace" -o 'jsonpath={.data.token}' | base64 --decode
  else
    kubectl create token "$name" --namespace "$namespace" --duration 10m
  fi
}

prove_tokens() {
  local name namespace secret deadline
  kubectl config view --raw --minify -o json >"$work/admin"
  while read -r name namespace _ secret; do
    # A controller fills in the Secret a moment after it is made.
    deadline=$((SECONDS + 60))
    until read_token "$name" "$namespace" "$secret" >"$work/token" && prove "$name" "$namespace"; do
      ((SECONDS < deadline)) || fail "The API did not accept a token of $namespace/$name." "Run pulumi up again."
      sleep 1
    done
    echo "$namespace/$name: token accepted"
  done < <(accounts)
}

refuse_bad_accounts
refuse_foreign_secrets "$input"
mark_earlier_namespaces "$input"
guard_levels "$input"
create_namespaces
jq '{apiVersion: "v1", kind: "List", items: .objects}' <<<"$input" |
  kubectl apply --server-side --validate=false --force-conflicts --field-manager slipway -f -
prune
enforce_levels "$input"
attach_pull_secrets "$input"
prove_tokens
