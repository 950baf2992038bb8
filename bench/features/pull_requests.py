"""Pushing to a loopback forge, and looking at a pull request there."""

import os
from unittest import mock

from support.servers.github import TOKEN, GitHub
from support.shops import Shop

from ..measure import disk_folder, once_ms, typical_ms

SIZE = "a pull request with 50 comments"


def run(scale: int) -> dict[str, float]:
    token = mock.patch.dict(os.environ, FORGE_TOKEN=TOKEN)
    with token, disk_folder() as folder, GitHub() as github:
        shop = Shop(folder, github).work()
        times = {"push and open a pull request": once_ms(shop.look)}
        for number in range(50 * scale):
            github.add("/issues/1/comments", body=f"Please mend line {number}.")
        times["take every comment"] = once_ms(shop.look, times=scale)
        times["a look that finds no news"] = typical_ms(shop.look)
    return times
