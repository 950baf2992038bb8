"""Reading an HTTP response's body within a bound."""

from aiohttp import ClientResponse

_CHUNK_BYTES = 1 << 16


async def read_up_to(response: ClientResponse, most_bytes: int) -> bytes:
    """Read the body, or its first `most_bytes`. Ask for one more to learn that it is too long."""
    data = bytearray()
    # aiohttp inflates no further than is read, so this bounds a compressed body too.
    while chunk := await response.content.read(min(_CHUNK_BYTES, most_bytes - len(data))):
        data += chunk
    return bytes(data)
