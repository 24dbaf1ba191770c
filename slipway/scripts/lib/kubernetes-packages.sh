# Needs lib/packages.sh and lib/download.sh, and the exact release in `version`.
: "${version:?}"
repository=https://pkgs.k8s.io/core:/stable:/${version%.*}/deb/
keyring=/etc/apt/keyrings/slipway-kubernetes.asc
package_list=/etc/apt/sources.list.d/slipway-kubernetes.list

# Each minor has a repository of its own. The key is fetched each time, because it expires.
use_repository() {
  local key newest
  # Where the machine's owner lists it too, with another key file, apt would refuse all of its sources.
  if grep -rqsE --include='*.list' --include='*.sources' --exclude="${package_list##*/}" "^[^#]*${repository%/}" /etc/apt; then
    put 0644 "$package_list" </dev/null
    return
  fi
  # All minors share one key, but a repository past its end of life may go on serving an expired copy.
  newest=$(download https://dl.k8s.io/release/stable.txt)
  key=$(download "https://pkgs.k8s.io/core:/stable:/${newest%.*}/deb/Release.key")
  put 0644 "$keyring" <<<"$key"
  put 0644 "$package_list" <<<"deb [signed-by=$keyring] $repository /"
}

# compares PACKAGE lt|gt: how the installed release stands to the wanted one.
compares() {
  local installed
  installed=$(dpkg-query --show --showformat '${Version}' "$1")
  dpkg --compare-versions "${installed%%-*}" "$2" "${version#v}"
}

hold_packages() {
  [[ $(apt-mark showhold | grep -cxE 'kube(let|adm|ctl)') != 3 ]] || return 0
  apt_get check >/dev/null # apt-mark would not wait for the lock.
  apt-mark hold kubelet kubeadm kubectl >/dev/null
}

upgrade_packages() {
  local package older=()
  for package; do
    if ! is_installed "$package" || compares "$package" lt; then older+=("$package=${version#v}-*"); fi
  done
  if ((${#older[@]})); then
    use_repository
    apt_install --allow-change-held-packages "${older[@]}"
  fi
  hold_packages
}

# kubeadm would ask the registry again for those that came with the machine's image.
pull_images() {
  local wanted present
  wanted=$(kubeadm config images list --kubernetes-version "$version")
  present=$(ctr --namespace k8s.io images list --quiet 2>/dev/null) || true
  grep -qvxFf <(echo "$present") <<<"$wanted" || return 0
  echo "Installing the control plane's container images"
  kubeadm config images pull --kubernetes-version "$version" >/dev/null
}
