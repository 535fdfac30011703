"""For whatever starts Ray, SeaweedFS or a cloud client."""

import socket


def require_only_loopback() -> None:
    names = [name for _, name in socket.if_nameindex()]
    if names != ["lo"]:
        raise RuntimeError(f"run this under scripts/only_loopback.sh; the network here has {names}")
