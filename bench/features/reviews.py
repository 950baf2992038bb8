"""Submitting a coder's work, whose commits are folded into the one that is reviewed."""

from pathlib import Path

from support.repositories import Workshop, commit, git

from ..measure import MeasureError, disk_folder, once_ms

SIZE = "a coder's 10 commits"


def run(scale: int) -> dict[str, float]:
    with disk_folder() as folder:
        shop = Workshop(Path(folder))
        for number in range(10 * scale):
            commit(shop.clone, **{f"file{number}": f"line {number}\n" * 100})
        ms = once_ms(shop.submit)
        if git(shop.repo, "rev-list", "--count", f"main..{shop.merge_request.commit}") != "1":
            raise MeasureError("the commits were not folded into one")
        return {"submit for review, tool": ms}
