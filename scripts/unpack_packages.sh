#!/bin/sh
# Unpacks Debian or Ubuntu packages into a folder. It needs no root, and installs nothing.
#
#   unpack_packages.sh [--arch ARCH] [--programs] FOLDER PACKAGE...
#
# A -dev package comes with its run-time half. With --programs, a package comes with everything that it
# depends on and that is not installed.
set -eu

arch=$(dpkg --print-architecture)
programs=false
while :; do
  case $1 in
    --arch) arch=$2 && shift 2 ;;
    --programs) programs=true && shift ;;
    *) break ;;
  esac
done
mkdir -p "$1"
folder=$(cd "$1" && pwd)
shift

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state/lists/partial" "$state/cache/archives/partial" "$state/packages"
# The system's hooks are cleared because they write to folders that only root may change.
cat >"$state/apt.conf" <<EOF
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Architectures;
APT::Architecture "$arch";
APT::Architectures { "$arch"; };
APT::Sandbox::User "$(id -un 2>/dev/null || echo root)";
Acquire::Languages "none";
Acquire::Retries "3";
Debug::NoLocking "true";
Dir::State::Lists "$state/lists";
Dir::Cache "$state/cache";
Dir::Cache::pkgcache "pkgcache.bin";
EOF
apt() {
  tool=$1 && shift
  LC_ALL=C "apt-$tool" -c "$state/apt.conf" "$@"
}

apt get -qq update
if $programs; then
  wanted=$(apt get --simulate --no-install-recommends install "$@" | awk '$1 == "Inst" { print $2 }')
else
  # The run-time half has a version in its name, which differs between releases: libfmt9, libfmt10.
  wanted=$(for package; do
    apt cache depends --important "$package" | awk -v stem="${package%-dev}" 'index($2, stem) == 1 { print $2 }'
  done)
fi

cd "$state/packages"
# shellcheck disable=SC2086
apt get -qq download "$@" $wanted
for package in *.deb; do
  dpkg -x "$package" "$folder"
done

find "$folder" -type l -lname '/*' | while read -r link; do
  target=$folder$(readlink "$link")
  if [ -e "$target" ]; then ln -sfnr "$target" "$link"; fi
done
