"""How often models' streams are read.

A read and the draft that it makes cost ten times what one more chunk in that read costs. So a
stream that trickles rests between reads, while its chunks gather in the system's buffer.
"""

import asyncio

import aiohttp

# A rest can delay the end of an answer, so one that comes at once never rests.
EAGER_SECONDS = 0.02
REST_SECONDS = 0.1
# Streams wake in groups, with a gap in which the loop is free for new messages. So the more
# streams there are, the longer each rests: half a second, for a thousand.
GROUP = 16
GAP_SECONDS = 0.008


class Pacer:
    def __init__(self) -> None:
        self._resting: list[asyncio.Transport] = []
        self._waking: asyncio.Task[None] | None = None

    def rest(self, response: aiohttp.ClientResponse) -> None:
        """Stops reading the response's socket until its group's next turn."""
        # A response that has come whole has given its connection back.
        if (connection := response.connection) and (transport := connection.transport):
            transport.pause_reading()
            self._resting.append(transport)
            if not self._waking or self._waking.done():
                self._waking = asyncio.create_task(self._wake())

    def close(self) -> None:
        if self._waking:
            self._waking.cancel()

    async def _wake(self) -> None:
        while self._resting:
            await asyncio.sleep(REST_SECONDS)
            resting, self._resting = self._resting, []
            for place, transport in enumerate(resting):
                if place and not place % GROUP:
                    await asyncio.sleep(GAP_SECONDS)
                if not transport.is_closing():
                    transport.resume_reading()
