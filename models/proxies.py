"""Which proxy the environment names for a URL.

aiohttp can tell by itself, but it asks in a thread for every request, knows no networks in
`NO_PROXY`, and then also sends a password from `.netrc`.
"""

from ipaddress import ip_address, ip_network
from urllib.request import getproxies

from yarl import URL


def proxy_for(url: URL) -> str | None:
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    exceptions = proxies.get("no", "").lower().split(",")
    if not proxy or any(_covers(entry.strip().rpartition("://")[2], url) for entry in exceptions):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _covers(entry: str, url: URL) -> bool:
    """An entry is `*`, an address, a network, or a domain with an optional port."""
    host = url.raw_host or ""
    try:
        return ip_address(host) in ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        domain = entry.removeprefix("*")
    names = host, f"[{host}]:{url.port}" if ":" in host else f"{host}:{url.port}"
    suffix = domain if domain.startswith(".") else f".{domain}"
    return entry == "*" or any(domain and (it == domain or it.endswith(suffix)) for it in names)
