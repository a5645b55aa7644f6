from concurrent.futures import ThreadPoolExecutor

from bakeoff.store.records import FrozenVersion
from bakeoff.store.store import Store


def test_writers_with_no_lock_lose_none_of_each_others_records(tmp_path):
    record_dir = Store(tmp_path).record_dir("versions", "abc")
    records = [FrozenVersion(harness="codex", version=str(n), at="") for n in range(40)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda record: record_dir.append("version", record, durable=False), records))
    assert set(record_dir.read("version", FrozenVersion)) == set(records)
    assert len(list(record_dir.folder.iterdir())) == 40


def test_what_a_killed_writer_or_a_file_manager_leaves_is_passed_over(tmp_path):
    record_dir = Store(tmp_path).record_dir("versions", "abc")
    record_dir.append("version", record := FrozenVersion(harness="codex", version="1", at=""))
    for name in (".0123.tmp", ".DS_Store", "version.0001 copy.json", "version.0001.json.bak"):
        (record_dir.folder / name).write_text("{")
    assert record_dir.read("version", FrozenVersion) == [record]
