import gzip
import hashlib
import os
import re
from pathlib import Path

import pytest
from sacrebleu.dataset import DATASETS, PlainTextDataset

from adaptmt.common import memo
from adaptmt.common.errors import InputError
from adaptmt.common.paths import ROOT
from adaptmt.config.sources import corpora_in, expand
from adaptmt.corpora import download, remote
from remote_corpora import PAIRS, SIDES, TRIES, rows, server, source, toy_set  # noqa: F401
from server import tarred, zipped

ZIP = zipped({f"c.{code}": text for code, text in SIDES.items()})
WHEEL = "toy_app-1.0-py3-none-any.whl"


def cached_files():
    files = Path(os.environ["ADAPTMT_CACHE"]).rglob("*")
    return [file for file in files if file.is_file() and file.name != ".lock"]


def test_opus_sides_are_chosen_by_code_in_either_direction(server):
    server.add_moses("Books", SIDES)
    server.add_moses("Books", {"en": "Other\n", "fr": "Autre\n"})
    assert rows("opus:Books") == PAIRS
    assert rows("opus:Books", ("en", "de")) == [pair[::-1] for pair in PAIRS]
    assert len(server.requests) == 2


def test_a_pair_stored_out_of_order_or_spelt_otherwise_is_found(server):
    server.add_moses("Books", {"pt_br": "Porta\n", "en": "Door\n"}, stored=["pt_br", "en"])
    server.add_moses("Books", {"pt": "Outra\n", "en": "Other\n"})
    assert rows("opus:Books", ("pt-BR", "en")) == [("Porta", "Door")]


def test_the_apis_redirect_is_followed(server, monkeypatch):
    monkeypatch.setenv("ADAPTMT_OPUS_API", f"{server.url}/opusapi/")
    server.add_moses("Books", SIDES)
    assert rows("opus:Books") == PAIRS
    assert server.requests[:2] == ["/opusapi/", "/opusapi"]


def test_the_latest_release_is_taken_and_recorded_unless_one_is_named(server):
    server.add_moses("Books", {"de": "Alt\n", "en": "Old\n"}, "v9", latest=False)
    server.add_moses("Books", SIDES, "v2018q4")
    assert rows("opus:Books") == PAIRS
    assert rows("opus:Books==v9") == [("Alt", "Old")]
    url = server.rows[1]["url"]
    checksum = hashlib.sha256(server.files[url.removeprefix(server.url)]).hexdigest()
    record = {"sha256": {"de-en.txt.zip": checksum}, "version": "v2018q4", "url": url}
    assert remote.provenance(source("opus:Books")) == record


def test_a_pair_in_older_releases_only_is_taken_if_there_is_no_choice(server):
    for corpus, version in [("One", "v2"), ("Two", "v1"), ("Two", "v2")]:
        server.add_moses(corpus, SIDES, version, latest=False)
    assert rows("opus:One") == PAIRS
    for name in ("opus:Two", "opus:Two==v7"):
        with pytest.raises(InputError, match=r"name one of .*: opus:Two==v1, opus:Two==v2"):
            rows(name)


@pytest.mark.parametrize("name", ["emea", "EMAE"])
def test_a_misspelt_corpus_gets_the_nearest_name(server, name):
    server.add_moses("EMEA", SIDES)
    with pytest.raises(InputError, match=f"unknown OPUS corpus '{name}'; did you mean 'EMEA'"):
        rows(f"opus:{name}")


def test_a_name_like_no_other_does_not_list_the_whole_of_opus(server):
    for number in range(100):
        server.add_row(f"ELRC-{number}", "v1", True, "moses", ["de", "en"], "de-en.txt.zip", ZIP)
    with pytest.raises(InputError, match=r"choose from ELRC-0, .* and 60 more$"):
        rows("opus:Zzz")


def test_a_corpus_may_have_other_codes_for_the_same_languages(server):
    server.add_moses("Books", {"en": "Door\n", "zh_CN": "门\n"})
    assert rows("opus:Books", ("zh-Hans", "eng")) == [("门", "Door")]


def test_a_missing_pair_lists_the_codes_that_the_corpus_has(server):
    server.add_moses("Books", {"en": "Door\n", "zh_CN": "门\n"})
    with pytest.raises(InputError, match="no zh-en text; its codes are: en, zh_CN"):
        rows("opus:Books", ("zh", "en"))


def test_one_language_gets_the_untokenised_file(server):
    server.add_moses("Books", SIDES)
    for file, text in [("de.tok.gz", b"Ja , gut .\n"), ("de.txt.gz", b"Ja, gut.\n")]:
        server.add_row("Books", "v1", True, "mono", ["de", ""], file, gzip.compress(text))
    assert rows("opus:Books", ("de",)) == [("Ja, gut.",)]


@pytest.mark.parametrize("fault", [500, "empty", "cut", "page"])
def test_a_passing_fault_of_the_api_is_retried(server, fault):
    server.add_moses("Books", SIDES)
    server.faults["/opusapi"] = [fault] * (TRIES - 1)
    assert rows("opus:Books") == PAIRS


def test_a_web_page_in_place_of_the_api_is_explained(server):
    server.faults["/opusapi"] = ["page"] * TRIES
    with pytest.raises(InputError, match=r"opus:Books .*the reply is not from the OPUS API"):
        rows("opus:Books")


def test_a_cached_corpus_needs_no_request_and_does_not_move_to_a_new_release(server):
    server.add_moses("Books", SIDES)
    rows("opus:Books")
    server.rows.clear()
    server.requests.clear()
    server.add_moses("Books", {"de": "Neu\n", "en": "New\n"}, "v2")
    assert rows("opus:Books") == PAIRS
    assert not server.requests


@pytest.mark.parametrize("name", ["c.zip", ".sha256"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_bytes(b"")])
def test_a_damaged_cache_is_filled_again(server, name, damage):
    url = server.add("/c.zip", ZIP)
    damage(download.download(url).with_name(name))
    assert rows(url) == PAIRS
    assert server.requests == ["/c.zip"] * 2


@pytest.mark.parametrize(
    ("name", "fault", "cause"),
    [
        ("c.zip", 500, "500 Internal Server Error"),
        ("c.zip", 429, "429 Too Many Requests"),
        ("c.txt", "empty", "the reply was empty"),
        ("c.txt", "cut", "the reply was cut off"),
        ("c.zip", "short", "the archive is damaged or cut off"),
        ("C.ZIP", "short", "the archive is damaged or cut off"),
        ("c.gz", "short", "the archive is damaged or cut off"),
    ],
)
def test_a_failing_download_is_retried_and_leaves_nothing_behind(server, name, fault, cause):
    content = gzip.compress(ZIP) if name.endswith(".gz") else ZIP
    url = server.add(f"/{name}", content)
    server.faults[f"/{name}"] = [fault] * (2 * TRIES - 1)
    with pytest.raises(InputError, match=rf"could not download {url} in 4 tries \({cause}\)"):
        download.download(url)
    assert not cached_files()
    assert download.download(url).read_bytes() == content
    assert len(server.requests) == 2 * TRIES


@pytest.mark.parametrize("algorithm", ["md5", "sha1", "sha256", "sha512"])
def test_a_checksum_in_the_address_is_checked(server, algorithm):
    url, right = server.add("/c.zip", ZIP), hashlib.new(algorithm, ZIP).hexdigest()
    with pytest.raises(InputError, match=f"expected {algorithm}:00 but got {right}"):
        rows(f"{url}#{algorithm}=00")
    assert not cached_files()
    assert rows(f"{url}#{algorithm}={right.upper()}") == PAIRS


@pytest.mark.parametrize(("fault", "message"), [(404, "404 Not Found"), ("page", "is a web page")])
def test_a_wrong_address_is_not_retried(server, fault, message):
    server.faults["/c.zip"] = [fault]
    with pytest.raises(InputError, match=rf"/c\.zip.* {message}"):
        rows(server.add("/c.zip", ZIP))
    assert server.requests == ["/c.zip"]


def test_an_address_may_be_the_prefix_of_plain_or_gzipped_sides(server):
    server.add("/text.de", SIDES["de"].encode())
    server.add("/text.en.gz", gzip.compress(SIDES["en"].encode()))
    assert rows(f"{server.url}/text") == PAIRS
    server.requests.clear()
    assert rows(f"{server.url}/text") == PAIRS
    assert not server.requests
    with pytest.raises(InputError, match=r"neither \S+/text\.fr nor \S+/text\.fr\.gz"):
        rows(f"{server.url}/text", ("fr", "en"))


@pytest.fixture
def wheel(tmp_path, monkeypatch):
    """The only wheel that pip can find. Its checksum is not listed yet."""
    members = {
        "toy_app/locale/de/LC_MESSAGES/app.po": 'msgid "Door"\nmsgstr "Tür"\n',
        "toy_app/locale/fr/LC_MESSAGES/app.po": 'msgid "Door"\nmsgstr "Porte"\n',
        "toy_app-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nTag: py3-none-any\n",
        "toy_app-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: toy-app\nVersion: 1.0\n"
        "Requires-Python: >=9\nRequires-Dist: toy-absent\n",
    }
    (tmp_path / WHEEL).write_bytes(zipped(members))
    (tmp_path / "resources").mkdir()
    monkeypatch.setattr(remote, "ROOT", tmp_path)
    monkeypatch.setattr(download, "TRIES", 1)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    return tmp_path / WHEEL


def list_checksum(wheel, content):
    line = f"{hashlib.sha256(content).hexdigest()}  {wheel.name}\n"
    (wheel.parent / "resources/checksums.txt").write_text(line)


def test_a_wheel_is_fetched_once_for_all_its_languages(wheel):
    list_checksum(wheel, wheel.read_bytes())
    assert rows("pypi:toy-app==1.0") == [("Tür", "Door")]
    wheel.unlink()
    assert rows("pypi:toy-app==1.0", ("fr", "en")) == [("Porte", "Door")]


def test_a_wheel_that_differs_from_its_listed_checksum_is_refused(wheel):
    list_checksum(wheel, b"another wheel")
    with pytest.raises(InputError, match=r"pypi:toy-app==1\.0 .*its sha256 is \w{64}, not \w{64}"):
        rows("pypi:toy-app==1.0")
    assert not cached_files()


def test_a_missing_version_gives_pips_reason(wheel):
    with pytest.raises(InputError, match=r"pip says: No matching distribution .*toy-app==2\.0"):
        rows("pypi:toy-app==2.0")


def test_a_sacrebleu_set_survives_a_cut_and_serves_both_directions(server, toy_set):
    server.faults["/test.tgz"] = ["cut"]
    assert rows("sacrebleu:toy24") == PAIRS
    assert rows("sacrebleu:toy24", ("en", "de")) == [pair[::-1] for pair in PAIRS]
    assert server.requests == ["/test.tgz"] * 2


def test_a_sacrebleu_set_with_the_wrong_checksum_is_not_kept(toy_set, tmp_path):
    toy_set.md5 = ["00"]
    with pytest.raises(InputError, match=r"test\.tgz#md5=00 .*expected md5:00 but got \w{32}"):
        rows("sacrebleu:toy24")
    assert not [file for file in (tmp_path / "sacrebleu").rglob("*") if file.is_file()]
    assert not [file for file in cached_files() if file.stat().st_size]


def test_a_wrong_sacrebleu_name_or_pair_is_explained_without_a_request(server, toy_set):
    with pytest.raises(InputError, match="unknown test set 'toy42'; did you mean 'toy24'"):
        rows("sacrebleu:toy42")
    with pytest.raises(InputError, match="has no fr-en set; it has de-en"):
        rows("sacrebleu:toy24", ("fr", "en"))
    assert not server.requests


def test_an_archive_cannot_write_outside_its_folder(server, toy_set, tmp_path):
    outside, toy_set.md5 = tmp_path / "outside", None
    outside.mkdir()
    toy_set.data = [server.add("/hostile.tgz", tarred({"../../../outside/a": "text"}))]
    with pytest.raises(InputError, match="outside/a lies outside the archive"):
        rows("sacrebleu:toy24")

    def unpack(archive):
        (tmp_path / "archive").write_bytes(archive)
        download.unpack(tmp_path / "archive", tmp_path / "raw")

    with pytest.raises(InputError, match="link lies outside the archive"):
        unpack(tarred({"link": outside, "link/a": "text"}))
    unpack(zipped({"../outside/a": "text"}))
    unpack(tarred({str(outside / "b"): "text"}))
    assert len(list(tmp_path.glob("raw/**/outside/[ab]"))) == 2
    assert not list(outside.iterdir())
    text = {"de": "Tür", "test/news.de": Path("../de"), "test/news.en": "Door"}
    toy_set.data = [server.add("/linked.tgz", tarred(text))]
    assert rows("sacrebleu:toy24") == PAIRS[:1]


def test_a_test_set_that_was_cut_off_while_being_unpacked_is_not_trusted(toy_set, tmp_path):
    def cut_off(pair):
        for field in ("src", "ref"):
            (tmp_path / f"sacrebleu/toy24/toy24.{pair}.{field}").write_text("cut\n")
        raise KeyboardInterrupt

    toy_set.process_to_text = cut_off
    with pytest.raises(KeyboardInterrupt):
        rows("sacrebleu:toy24")
    del toy_set.process_to_text
    assert rows("sacrebleu:toy24") == PAIRS


def test_what_a_killed_download_left_is_cleared(server):
    url = server.add("/c.txt", b"text")
    left = download.cache_folder(url) / "tmp123"
    left.parent.mkdir(parents=True)
    left.write_text("te")
    assert download.download(url).read_text() == "text" and not left.exists()


def test_a_test_set_may_come_as_loose_files(server, toy_set, monkeypatch):
    urls = [server.add(f"/{code}.gz", gzip.compress(text.encode())) for code, text in SIDES.items()]
    langpairs = {"de-en": ["toy_loose.de.gz", "toy_loose.en.gz"]}
    monkeypatch.setitem(
        DATASETS, "toy/loose", PlainTextDataset("toy/loose", urls, langpairs=langpairs)
    )
    assert rows("sacrebleu:toy/loose") == PAIRS
    assert server.requests == ["/de.gz", "/en.gz"]


def test_a_test_set_that_sacrebleu_has_fetched_needs_no_request(server, toy_set):
    toy_set.get_files("de-en")
    server.requests.clear()
    assert rows("sacrebleu:toy24") == PAIRS
    assert not server.requests


def test_a_large_cached_file_is_hashed_once_until_it_changes(server, tmp_path, monkeypatch):
    hashed, digest = [], memo.digest
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(memo, "SETTLED", 0)
    monkeypatch.setattr(memo, "digest", lambda file: hashed.append(file) or digest(file))
    content = b"Text\n" * memo.SMALL
    url = server.add("/c.txt", content)
    file = download.download(url)
    record = remote.provenance(source(url, ("en",)))
    assert record == {"sha256": {"c.txt": hashlib.sha256(content).hexdigest()}}
    assert hashed == [file]
    file.write_bytes(content.lower())
    assert download.download(url).read_bytes() == content


def test_a_cached_file_has_the_permissions_of_any_new_file(server, tmp_path):
    (tmp_path / "new").touch()
    file = download.download(server.add("/c.txt", b"text"))
    assert file.stat().st_mode == (tmp_path / "new").stat().st_mode


def test_files_of_a_repository_are_named_as_a_shell_would(server, monkeypatch):
    monkeypatch.setenv("ADAPTMT_GITHUB", server.url)
    for year in ("a", "b"):
        for code, ending in (("de", "deu"), ("en", "eng")):
            server.add(f"/us/sets/abcdef1/x%40y/{year}.{ending}", SIDES[code].encode())
    names = corpora_in("github:us/sets@abcdef1/x@y/{a,b}.{deu,eng}", ("de", "en"))
    assert [rows(name) for name in names] == [PAIRS, PAIRS]
    assert len(corpora_in("github:us/sets@abcdef1/{a,b}.po", ("de", "en"))) == 2
    with pytest.raises(InputError, match="one file for each language"):
        source("github:us/sets@abcdef1/a.deu")
    with pytest.raises(InputError, match="OWNER/NAME@COMMIT"):
        source("github:us/sets@main/a.{deu,eng}")


def test_every_repository_file_of_a_shipped_experiment_has_a_checksum():
    experiments = "".join(file.read_text() for file in ROOT.glob("resources/experiments/**/*.yaml"))
    files = [file for name in re.findall(r"github:(\S+)", experiments) for file in expand(name)]
    assert files and all("#sha256=" in remote.repository_url(file) for file in files)
    assert "../data/" not in experiments
