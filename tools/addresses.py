"""Which IP addresses belong to the public internet."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
_ISATAP = (b"\x00\x00\x5e\xfe", b"\x02\x00\x5e\xfe")
# `is_global` passes some of these, depending on Python's version.
_NOT_PUBLIC = [
    ip_network("168.63.129.16/32"),  # Azure's channel from a machine to its platform
    ip_network("192.0.0.0/24"),  # protocol assignments
    ip_network("192.88.99.0/24"),  # 6to4 relays
    ip_network("2001::/23"),  # protocol assignments, Teredo among them
    ip_network("2002::/16"),  # 6to4
    ip_network("3fff::/20"),  # documentation
]


def is_public(text: str) -> bool:
    """An IPv6 address that carries an IPv4 one is no more public than what it carries."""
    try:
        address = ip_address(text)
    except ValueError:
        return False
    if isinstance(address, IPv6Address):
        carries_public = is_public(str(IPv4Address(address.packed[12:])))
        if address.ipv4_mapped or address in _NAT64:
            return carries_public
        if address not in _GLOBAL_UNICAST:
            return False
        if address.packed[8:12] in _ISATAP and not carries_public:
            return False
    listed = any(address in network for network in _NOT_PUBLIC)
    return address.is_global and not address.is_multicast and not listed
