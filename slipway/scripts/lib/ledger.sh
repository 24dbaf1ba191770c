# Notes what Slipway adds to a host or replaces there, so that a reset takes back that and nothing else.
ledger=/var/lib/slipway/ledger
mkdir -p "$ledger"
chmod 0700 "$ledger"
touch "$ledger"/{added,replaced,parents,packages}

# note LIST LINE
note() { grep -qsxF -- "$2" "$ledger/$1" || echo "$2" >>"$ledger/$1"; }

is_claimed() { grep -qxF "$1" "$ledger/added" "$ledger/replaced"; }

# Call before writing to a path. A directory that was there already stays its owner's.
claim() {
  local path parent
  for path; do
    is_claimed "$path" && continue
    if [[ -d $path ]]; then
      continue
    elif [[ -e $path || -L $path ]]; then
      mkdir -p "$ledger/originals${path%/*}"
      cp -a "$path" "$ledger/originals$path"
      echo "$path" >>"$ledger/replaced"
    else
      echo "$path" >>"$ledger/added"
      while parent=${path%/*} && [[ -n $parent && ! -d $parent ]]; do
        echo "$parent" >>"$ledger/parents"
        path=$parent
      done
    fi
  done
}

fingerprint() { readlink "$1" || sha256sum <"$1"; }

# By this a reset knows a file that the machine's owner has changed since.
note_written() {
  mkdir -p "$ledger/written${1%/*}"
  fingerprint "$1" >"$ledger/written$1"
}

# put MODE PATH, with the content on stdin.
put() {
  claim "$2"
  mkdir -p "${2%/*}"
  install -m "$1" /dev/null "$2.slipway-new"
  cat >"$2.slipway-new"
  mv -f "$2.slipway-new" "$2"
  note_written "$2"
}
