# Where kubectl and Helm go. On an existing machine that is not among its owner's programs. Needs lib/ledger.sh.
tools=/usr/local/bin
[[ ! -e /var/lib/slipway/owner ]] || tools=/var/lib/slipway/admin/bin

# Puts one on the PATH, unless that would hide the owner's.
offer_tool() {
  ! command -v "$1" >/dev/null && [[ ! -e /usr/local/bin/$1 && ! -L /usr/local/bin/$1 ]] || return 0
  claim "/usr/local/bin/$1"
  ln -s "$tools/$1" "/usr/local/bin/$1"
  note_written "/usr/local/bin/$1"
}
