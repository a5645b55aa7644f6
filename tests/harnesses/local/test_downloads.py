from concurrent.futures import ThreadPoolExecutor

import gguf
import pytest

from bakeoff.config.digests import file_digest
from bakeoff.config.model_names import same_model
from bakeoff.errors import UserError
from bakeoff.harnesses.local.weights import choose_gguf
from support.hub import COMMIT, tiny_repository


def test_a_safetensors_repository_is_converted_once_and_the_hub_is_never_asked_again(hub, bench, tiny, tmp_path):
    hub.repositories["lab/tiny"] = tiny_repository()
    reply = bench("lab/tiny").started().ask()
    assert reply.requests[0].reported_model == "lab/tiny"
    assert (reply.facts["weights_sha256"], reply.facts["revision"]) == (file_digest(tiny), COMMIT)
    assert not list((tmp_path / "cache").rglob("*.safetensors"))
    assert all("lab/tiny" in path and "agent/" not in agent for _, path, agent in hub.requests)

    hub.requests.clear()
    again = bench("lab/tiny")
    assert again.problems() == ""
    assert again.started().ask().facts["weights_sha256"] == file_digest(tiny)
    assert hub.requests == []


def test_only_the_chosen_gguf_is_downloaded_with_progress_in_plain_lines(hub, bench, tiny, capfd):
    padded = tiny.read_bytes() + bytes(12_000_000)
    hub.repositories["lab/tiny-GGUF"] = {"q4.gguf": b"other", "big/q8.gguf": padded, **tiny_repository()}
    reply = bench("lab/tiny-GGUF", file="big/q8.gguf").started().ask()
    assert reply.facts["weights_source"] == "q8.gguf"
    assert [hub.downloads(name) for name in ("q8.gguf", "q4.gguf", "model.safetensors")] == [1, 0, 0]
    out, err = capfd.readouterr()
    assert out == ""
    assert "lab/tiny-GGUF: downloading big/q8.gguf: 0 of 12 MB\n" in err
    assert err.replace("\n", "").isprintable()


def test_a_gguf_in_parts_is_loaded_whole_from_the_hub_and_from_disk(hub, bench, tiny, tmp_path):
    reader, writer = gguf.GGUFReader(tiny), gguf.GGUFWriter(tmp_path / "m.gguf", "llama", split_max_tensors=7)
    for name, field in reader.fields.items():
        if name.startswith(("llama.", "tokenizer.")):
            writer.add_key_value(name, field.contents(), *field.types)
    for tensor in reader.tensors:
        writer.add_tensor(tensor.name, tensor.data, raw_dtype=tensor.tensor_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    first, second = sorted(tmp_path.glob("m-*.gguf"))
    hub.repositories["lab/tiny"] = {part.name: part.read_bytes() for part in (first, second)}
    for model in ("lab/tiny", second):
        reply = bench(model).started().ask()
        assert reply.answer
        assert reply.facts["weights_sha256"] == f"{file_digest(first)} {file_digest(second)}"


def test_the_reported_model_is_the_one_that_the_hub_sent_not_the_one_asked_for(hub, bench, tiny):
    hub.repositories["lab/successor"], hub.renamed["lab/tiny"] = {"model.gguf": tiny.read_bytes()}, "lab/successor"
    request = bench("lab/tiny").started().ask().requests[0]
    assert (request.sent_model, request.reported_model) == ("lab/tiny", "lab/successor")
    assert not same_model("lab/tiny", request.reported_model)


def test_damaged_weights_in_the_cache_are_downloaded_again(hub, bench, tiny, tmp_path):
    hub.repositories["lab/tiny"] = {"model.gguf": tiny.read_bytes()}
    bench("lab/tiny").started().worker.stop()
    [cached] = (tmp_path / "cache").rglob("model.gguf")
    cached.write_bytes(tiny.read_bytes()[:-4] + b"oops")
    assert bench("lab/tiny").started().ask().facts["weights_sha256"] == file_digest(tiny)
    assert hub.downloads("model.gguf") == 2


def test_an_interrupted_download_leaves_nothing_that_the_next_run_trips_on(hub, bench, tiny, tmp_path):
    hub.repositories["lab/tiny"], hub.stalls = tiny_repository(), "model.safetensors"
    first = bench("lab/tiny")
    with ThreadPoolExecutor() as pool:
        starting = pool.submit(first.started)
        assert hub.stalled.wait(60)
        first.worker.stop()
        assert isinstance(starting.exception(60), UserError)
    hub.resume.set()
    assert bench("lab/tiny").started().ask().facts["weights_sha256"] == file_digest(tiny)
    assert not list((tmp_path / "cache").rglob("*.incomplete"))


def test_simultaneous_runs_share_one_download(hub, bench, tiny, capfd):
    hub.repositories["lab/tiny"], hub.stalls = tiny_repository(), "model.safetensors"
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(bench("lab/tiny").started) for _ in range(2)]
        for _ in range(600):
            if "waiting for another run" in capfd.readouterr().err or hub.resume.wait(0.1):
                break
        else:
            pytest.fail("neither run waited for the other")
        hub.resume.set()
    assert [run.result().ask().facts["weights_sha256"] for run in runs] == [file_digest(tiny)] * 2
    assert hub.downloads("model.safetensors") == 1


@pytest.mark.parametrize(
    ("lane", "message"),
    [
        ({"model": "lab/tyni"}, "no repository lab/tyni. Check its spelling"),
        ({"model": "lab/tiny", "revision": "v9"}, "lab/tiny has no such revision"),
        ({"model": "lab/tiny"}, "2 GGUF files. Set `file:` to one of them:\n  a.gguf\n  b.gguf$"),
        ({"model": "lab/tiny", "file": "a.gguf"}, "is gated.*HF_TOKEN"),
    ],
)
def test_a_refusal_by_the_hub_says_how_to_mend_it(hub, bench, lane, message):
    hub.repositories["lab/tiny"] = {"a.gguf": None, "b.gguf": None}
    with pytest.raises(UserError, match=message):
        bench(**lane).started()


def test_being_offline_is_named_as_the_cause(hub, bench, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(UserError, match=r"cannot download lab/tiny.*Unset HF_HUB_OFFLINE"):
        bench("lab/tiny").started()
    assert hub.requests == []


PARTS = ["q8/m-00001-of-00002.gguf", "q8/m-00002-of-00002.gguf"]


@pytest.mark.parametrize(
    ("files", "wanted", "chosen"),
    [
        (["README.md", "m.gguf", "mmproj-f16.gguf"], None, ["m.gguf"]),
        (["m-Q4_K_M.gguf", "m-Q8_0.gguf"], "m-q8_0.gguf", ["m-Q8_0.gguf"]),
        (PARTS, None, PARTS),
        (["m.gguf", *PARTS], PARTS[1], PARTS),
        (["model.safetensors"], None, []),
    ],
)
def test_the_gguf_that_is_meant_is_chosen_with_all_its_parts(files, wanted, chosen):
    assert choose_gguf("lab/m", files, wanted) == chosen


def test_a_file_that_the_repository_lacks_is_never_replaced_by_another():
    with pytest.raises(UserError, match=r'no GGUF file "q4.gguf".*\n  q8.gguf'):
        choose_gguf("lab/m", ["q8.gguf"], "q4.gguf")
    with pytest.raises(UserError, match="remove `file:`"):
        choose_gguf("lab/m", ["model.safetensors"], "q4.gguf")


@pytest.mark.parametrize(
    ("name", "value"), [("SSL_CERT_FILE", "none.pem"), ("all_proxy", "http://me:private/x@localhost")]
)
def test_a_bad_certificate_file_or_proxy_is_named_and_no_password_is_shown(hub, bench, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(UserError, match=name.upper()) as raised:
        bench("lab/tiny").started()
    assert "private" not in str(raised.value)
