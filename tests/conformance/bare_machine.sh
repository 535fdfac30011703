#!/bin/sh
# bare_machine.sh COMMAND... runs a command as the user nobody, on what looks like a Debian machine with only
# a compiler and Python. It needs root. Files vanish only from an overlay in a private mount namespace.
set -eu

libraries='(bz2|cli11|fmt|gtest|isal|lzma|pcre2|protozero|simdjson|xxhash|zstd|python3.*)-dev|(fmt|isal|simdjson)[0-9]+'
tools='ccache|cmake|ninja-build|patchelf|python3.*-venv|python3-pip.*'
scratch=$(mktemp -d)
trap 'rm "$scratch/hidden" && rmdir "$scratch/layers" "$scratch"' EXIT
mkdir "$scratch/layers"
dpkg-query --show --showformat '${binary:Package}\n' | grep -E "^(lib($libraries)|$tools)(:.*)?\$" |
  xargs --no-run-if-empty dpkg --listfiles | sed -n 's|^/usr/||p' >"$scratch/hidden"

unshare --mount --propagation private sh -euc '
  layers=$0/layers
  mount -t tmpfs tmpfs "$layers"
  mkdir "$layers/upper" "$layers/work" "$layers/usr"
  mount -t overlay overlay -o "lowerdir=/usr,upperdir=$layers/upper,workdir=$layers/work" "$layers/usr"
  while read -r file; do
    [ -d "$layers/usr/$file" ] || printf "%s\0" "$layers/usr/$file"
  done <"$0/hidden" | xargs -0 rm -f
  # An empty folder would still import.
  rm -rf "$layers"/usr/lib/python3*/ensurepip "$layers/usr/lib/python3/dist-packages/pip"

  mount --bind "$layers/usr" /usr
  mount -t tmpfs tmpfs /usr/local
  exec setpriv --reuid nobody --regid nogroup --clear-groups env PATH=/usr/bin:/bin "$@"
' "$scratch" "$@"
