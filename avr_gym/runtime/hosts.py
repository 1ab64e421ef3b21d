"""Which addresses stay on this machine."""

import ipaddress


def is_loopback(host: str | None) -> bool:
    """Whether a host is this machine, told without looking its name up.

    Args:
        host: A name or an IP address, with no port and no brackets.
    """
    host = (host or "").lower().removesuffix(".")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback
