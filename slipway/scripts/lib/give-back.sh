# Returns single files to a machine's owner. Needs lib/ledger.sh.
: "${ledger:?}"

# Whether a file is as Slipway wrote it. The first release kept no fingerprints.
is_untouched() {
  if [[ -e $ledger/written$1 ]]; then
    [[ $(fingerprint "$1") == "$(<"$ledger/written$1")" ]]
  elif [[ $1 == */.kube/config ]]; then
    [[ $(grep -cE '^- (cluster|context|name):' "$1") == 3 ]] && grep -qx -- '- name: slipway-admin-host' "$1"
  fi
}

# Puts back what was there before, if anything. A file that was changed since is the owner's, and stays.
give_back() {
  local path=$1 original=$ledger/originals$1 place=$1 list
  if [[ -e $path || -L $path ]] && ! is_untouched "$path"; then
    place=$path.before-slipway
  else
    rm -f "$path"
  fi
  if [[ -e $original || -L $original ]]; then
    mkdir -p "${path%/*}"
    cp -a --remove-destination "$original" "$place"
  fi
  for list in "$ledger"/{added,replaced}; do
    { grep -avxF -- "$path" "$list" || true; } >"$list.new"
    mv "$list.new" "$list"
  done
  rm -f "$original" "$ledger/written$path"
}
