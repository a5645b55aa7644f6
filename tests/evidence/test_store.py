from concurrent.futures import ThreadPoolExecutor

from bakeoff.evidence.records import FrozenVersion
from bakeoff.evidence.store import Store


def test_writers_with_no_lock_lose_none_of_each_others_records(tmp_path):
    shelf = Store(tmp_path).shelf("versions", "abc")
    records = [FrozenVersion(harness="codex", version=str(n), at="") for n in range(40)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda record: shelf.append("version", record, durable=False), records))
    assert set(shelf.read("version", FrozenVersion)) == set(records)
    assert len(list(shelf.folder.iterdir())) == 40


def test_what_a_killed_writer_or_a_file_manager_leaves_is_passed_over(tmp_path):
    shelf = Store(tmp_path).shelf("versions", "abc")
    shelf.append("version", record := FrozenVersion(harness="codex", version="1", at=""))
    for name in (".0123.tmp", ".DS_Store", "version.0001 copy.json", "version.0001.json.bak"):
        (shelf.folder / name).write_text("{")
    assert shelf.read("version", FrozenVersion) == [record]
