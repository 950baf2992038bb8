"""Which URLs can be fetched, and the host that a grant for one names."""

from yarl import URL

from ...core.errors import Refusal


def checked(base: URL, text: str) -> URL:
    """The URL that `text` names, from a page at `base`."""
    try:
        url = base.join(URL(text))
        if url.scheme not in ("http", "https") or not url.host:
            raise ValueError("it must start with http:// or https://")
        if url.user is not None or url.password is not None:
            raise ValueError("it must hold no user name or password")
    except ValueError as error:
        what = f"the URL that {base} redirects to" if base else "that URL"
        raise Refusal("invalid", f"{what} cannot be fetched: {error}") from None
    return url


def host_of(url: str) -> str:
    """In ASCII and lower case, with its port unless that is the usual one."""
    return (checked(URL(), url.strip()).host_port_subcomponent or "").lower()
