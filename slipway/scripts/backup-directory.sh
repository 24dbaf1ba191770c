#!/bin/bash
# Serves the directory of a cluster's backups. The control planes' keys can run only this, with `fixed` as argument.
# They overwrite nothing, and what they delete stays in .deleted for a week.
# Stdin: the directory unless it is fixed; a line with list, list-deleted, get NAME, delete NAME or put NAME SIZE; what
# to put.
set -euo pipefail
umask 077

caller=${1:-}
if [[ $caller == fixed ]]; then directory=$(<"${0%/*}/directory"); else IFS= read -r directory; fi
read -r request name size
deleted=$directory/.deleted
pattern='[a-z][a-z0-9-]*-[0-9]+T[0-9]+Z-[0-9a-f-]+\.tar\.age'
[[ $request == list* || $name =~ ^$pattern$ ]] || { echo "This is not the name of a backup: $name" >&2 && exit 1; }

# backups_in FOLDER ACTION...
backups_in() { [[ ! -d $1 ]] || find "$1/" -maxdepth 1 -type f -regextype posix-extended -regex ".*/$pattern" "${@:2}"; }

case $request in
  list)
    backups_in "$directory" -printf '%s %f\n'
    ;;
  list-deleted)
    backups_in "$deleted" -printf '%s %f\n'
    ;;
  get)
    if [[ -e $deleted/$name ]]; then cat "$deleted/$name"; else cat "$directory/$name"; fi
    ;;
  delete)
    if [[ $caller != fixed ]]; then
      rm -f "$directory/$name"
    elif [[ -e $directory/$name ]]; then
      mkdir -p "$deleted"
      touch --no-create "$directory/$name"
      # Another control plane may have just moved it.
      mv --no-clobber "$directory/$name" "$deleted" || [[ ! -e $directory/$name ]]
    fi
    ;;
  put)
    mkdir -p "$directory"
    find "$directory/" -maxdepth 1 -name '.*.tar.age.part*' -mtime +0 -delete
    backups_in "$deleted" -mtime +6 -delete
    part=$directory/.$name.part$$
    trap 'rm -f "$part"' EXIT
    cat >"$part"
    # A connection that breaks looks like the end of the file.
    [[ $(stat -c %s "$part") == "$size" ]] || { echo "Only a part of $name arrived." >&2 && exit 1; }
    sync "$part"
    if [[ $caller == fixed && (-e $directory/$name || -e $deleted/$name) ]]; then
      echo "There is a backup named $name already." >&2
      exit 1
    fi
    mv "$part" "$directory/$name"
    sync "$directory"
    ;;
  *)
    echo "There is no request $request." >&2
    exit 1
    ;;
esac
