#!/bin/sh
# make_venv.sh PYTHON FOLDER makes a virtual environment with pip in it, also where Python lacks ensurepip,
# as on Debian and Ubuntu without python3-venv.
set -eu
python=$1
venv=$2

"$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' || {
  echo "error: tokenmill needs Python 3.10 or newer. Name one, as in: make PYTHON=python3.12" >&2
  exit 1
}

if "$python" -c 'import ensurepip' 2>/dev/null; then
  exec "$python" -m venv "$venv"
fi

"$python" -m venv --without-pip "$venv"
if ! command -v apt-get >/dev/null; then
  echo "error: $python has no ensurepip module. Install it with one of:" >&2
  echo "  sudo dnf install python3-pip" >&2
  echo "  conda install -c conda-forge python pip" >&2
  exit 1
fi
"$(dirname "$0")/unpack_packages.sh" "$venv/bootstrap" python3-pip-whl
set -- "$venv"/bootstrap/usr/share/python-wheels/pip-*.whl
"$venv/bin/python" "$1/pip" install --quiet --no-index "$1"
rm -r "$venv/bootstrap"
