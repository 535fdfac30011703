#!/bin/sh
# only_loopback.sh COMMAND... runs it in a network namespace that has nothing but loopback, because Ray and the
# clients of S3 and GCS ask cloud metadata addresses. Whatever it has started ends with it. Needs no root.
set -eu
PATH=$PATH:/usr/sbin:/sbin
exec unshare --map-root-user --net --pid --mount-proc --kill-child \
  sh -c 'ip link set lo up && "$@"; exit $?' sh "$@"
