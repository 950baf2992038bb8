"""The Host removes the checkouts that nothing needs, and never unmerged work."""

import os

from support.repositories import Workshop
from support.workplaces import needs_sandbox

from wakeful.gateway.upkeep.leftovers import remove_finished_clones


def test_only_earlier_reviews_and_what_a_merge_left_behind_are_removed(tmp_path):
    needs_sandbox()
    shop = Workshop(tmp_path)
    shop.submit(greeting="hi\n")
    shop.judge("changes_requested")
    shop.submit(greeting="hello, world\n")
    folder = shop.clone.parent
    (folder.parent / "mine").mkdir()
    assert len(os.listdir(folder)) == 3
    remove_finished_clones(shop.path, shop.disk)
    assert sorted(os.listdir(folder)) == [f"review-{shop.merge_request.commit}", "work"]
    shop.judge("approved")
    shop.hand_off()
    shop.merge()
    shop.clone.mkdir(parents=True)
    remove_finished_clones(shop.path, shop.disk)
    assert os.listdir(folder.parent) == ["mine"]
