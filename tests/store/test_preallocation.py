import pytest
from support.durable_rig import DurableRig

from wakeful.store import preallocation
from wakeful.store.journal import Store
from wakeful.store.maintenance.verify import verify


def spare_bytes(rig):
    used_bytes = (rig.store.env.info()["last_pgno"] + 1) * rig.store.env.stat()["psize"]
    return rig.file.stat().st_size - used_bytes


@pytest.mark.parametrize(("free_bytes", "most_growths"), [(1 << 40, 20), (1 << 20, 150)])
def test_the_file_seldom_grows_in_a_commit_unless_the_disk_is_nearly_full(
    tmp_path, monkeypatch, free_bytes, most_growths
):
    monkeypatch.setattr(preallocation, "free_bytes", lambda path: free_bytes)
    sizes, spares = set(), []
    with DurableRig(tmp_path, ada={"policy": [{"name": "all", "wake": "passive"}]}) as rig:
        rig.event(text="x" * preallocation.LEAST_FILE_BYTES)
        for _ in range(150):
            rig.event(text="x" * 8000)
            sizes.add(rig.file.stat().st_size)
            spares.append(spare_bytes(rig))
    assert most_growths / 3 < len(sizes) <= most_growths
    assert max(spares) <= (max(sizes) // 3 if most_growths < 150 else 0)
    assert verify(rig.folder) == rig.disk.last_seq()
    with Store(rig.folder) as store:
        assert store.records() == rig.disk.facts


def test_large_commits_get_no_zeros_and_small_ones_get_them_again(tmp_path, monkeypatch):
    monkeypatch.setattr(preallocation, "free_bytes", lambda path: 1 << 40)
    with DurableRig(tmp_path, ada={"policy": [{"name": "all", "wake": "passive"}]}) as rig:
        for _ in range(12):
            rig.event(text="x" * 2 * preallocation.LARGE_COMMIT_BYTES)
        assert spare_bytes(rig) == 0
        for _ in range(60):
            rig.event(text="x" * 8000)
        assert spare_bytes(rig) > 0


def test_a_file_that_is_moved_away_from_its_writer_is_not_made_again_of_zeros(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(preallocation, "free_bytes", lambda path: 1 << 40)
    with DurableRig(tmp_path) as rig:
        rig.file.rename(tmp_path / "moved.mdb")
        for _ in range(2):
            rig.event(text="x" * preallocation.LEAST_FILE_BYTES)
    assert not rig.file.exists()
