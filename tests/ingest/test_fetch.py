"""Fetching from a local HTTP server that imitates the services and can inject faults."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import Mock

import pytest
from scripture_files import build_zip

from verseweave.errors import CorpusError, InputError
from verseweave.ingest.fetch import download
from verseweave.pipelines import fetch

TRANSLATIONS_CSV = """\ufeff"languageCode","translationId","languageNameInEnglish","title",\
"Redistributable","Copyright","OTverses","NTverses","downloadable"
"aaa","aaaNT","Alphan","New, ""good"" one","True","© 2001 Someone","0","1","True"
"aaa","aaa-closed","Alphan","Closed","False","© 2002","0","1","True"
"bbb","bbb-old","Betan","Old","True","public domain","0","1","True"
"ccc","ccc","Gamman","Not offered","True","© 2003","0","1","False"
"ddd","../ddd","Deltan","Bad id","True","","0","1","True"
"""
LANGUAGES_CSV = """ID,Name,ISO639P3code,Level
fami1234,Famic,,family
core1234,Core Famic,,family
west1234,Western,,family
alph1234,Alphan,aaa,language
alph1235,Upper Alphan,aab,dialect
beta1234,Betan,bbb,language
gamm1234,Gamman,ccc,language
delt1234,Deltan,,language
lone1234,Lone,lll,language
pidg1258,Pidgin,,family
trad1234,Trade Talk,ttt,language
"""
ANCESTORS = {
    "alph1234": "fami1234/core1234/west1234",
    "alph1235": "fami1234/core1234/west1234/alph1234",
    "beta1234": "fami1234/core1234",
    "gamm1234": "fami1234/core1234/west1234",
    "delt1234": "fami1234",
    "trad1234": "pidg1258",
}
VALUES_CSV = "ID,Language_ID,Parameter_ID,Value\n0,lone1234,level,language\n" + "".join(
    f"{code},{code},classification,{path}\n" for code, path in ANCESTORS.items()
)
LICENCE_LINK = '<a href="http://creativecommons.org/licenses/by-nc-nd/4.0/">Licence</a>'


def build_usfm_archive(text, copyright_page=""):
    book_usfm = f"\\id MRK\n\\c 1\n\\p\n\\v 1 {text}\n"
    front_matter = "\\id FRT\n\\p Preface.\n"
    other_files = {"copr.htm": copyright_page, "keys.asc": "key " * 20_000}
    return build_zip({"00-FRTx.usfm": front_matter, "71-MRKx.usfm": book_usfm, **other_files})


class MockServiceHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.removeprefix("/")
        content, faults = self.server.files.get(name), self.server.faults.get(name)
        fault = faults.pop(0) if faults else None
        etag = f'"{hashlib.sha256(content or b"").hexdigest()}"'
        status, start_offset = 200, 0
        if content is None or fault == "unavailable":
            status, content = 503 if fault else 404, b""
        elif self.headers["If-None-Match"] == etag:
            status, content = 304, b""
        elif self.headers["If-Range"] == etag:
            status, start_offset = 206, int(self.headers["Range"][6:-1])
        self.server.log.append((name, status))
        self.send_response(status)
        self.send_header("ETag", etag)
        self.send_header("Content-Length", str(len(content) - start_offset))
        if status == 206:
            self.send_header(
                "Content-Range", f"bytes {start_offset}-{len(content) - 1}/{len(content)}"
            )
        self.end_headers()
        self.wfile.write(
            content[start_offset : start_offset + 100]
            if fault == "truncate"
            else content[start_offset:]
        )

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("CORPUS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "BACKOFF_SECONDS", 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), MockServiceHandler) as http_server:
        http_server.url, http_server.faults, http_server.log = (
            f"http://127.0.0.1:{http_server.server_port}",
            {},
            [],
        )
        http_server.files = {
            "translations.csv": TRANSLATIONS_CSV.encode(),
            "aaaNT_usfm.zip": build_usfm_archive("Alpha.", LICENCE_LINK),
            "bbb-old_usfm.zip": build_usfm_archive("Beta."),
            "languages.csv": LANGUAGES_CSV.encode(),
            "values.csv": VALUES_CSV.encode(),
        }
        threading.Thread(target=http_server.serve_forever, args=[0.01], daemon=True).start()
        yield http_server
        http_server.shutdown()


def fetch_translations(corpus, server, *ids, **filters):
    results = corpus.fetch_ebible(ids, base_url=server.url, **filters)
    return [(result.edition, result.status) for result in results]


def get_status_codes(server, name="aaaNT_usfm.zip"):
    return [status for requested_name, status in server.log if requested_name == name]


def test_cli_fetches_family_with_licences(empty_corpus, server, run_command):
    run_command("fetch", "glottolog", "--base-url", server.url)
    arguments = ["fetch", "ebible", "--family", "famic", "--base-url", server.url]
    translations = json.loads(run_command(*arguments, "--list", "--json").stdout)
    assert [record["title"] for record in translations] == ['New, "good" one', "Old"]
    assert not get_status_codes(server)
    assert "not redistributable: aaa-closed, ccc" in run_command(*arguments).stderr
    assert [
        (record.edition, record.family, record.genus, record.licence)
        for record in empty_corpus.editions()
    ] == [
        ("aaa-aaaNT", "Famic", "Western", "CC BY-NC-ND 4.0; © 2001 Someone"),
        ("bbb-old", "Famic", "Core Famic", "Public Domain"),
    ]


def test_glottolog_assigns_family_to_isolates_pidgins_and_dialects(empty_corpus, server):
    assert empty_corpus.fetch_glottolog(base_url=server.url) == 6
    for code in ("aab", "lll", "ttt"):
        (empty_corpus.root.parent / f"{code}.tsv").write_text("MRK 1:1\tAlpha.\n")
        empty_corpus.ingest(f"{code}.tsv")
    assert [edition.family for edition in empty_corpus.editions()] == [
        "Famic",
        "Isolate",
        "Unclassified",
    ]


@pytest.mark.parametrize("filters", [{"ids": "AAAnt"}, {"language": "aaa"}, {"language": "alphan"}])
def test_translation_is_selected_by_id_or_language(empty_corpus, server, filters):
    assert [
        translation.id for translation in empty_corpus.list_ebible(base_url=server.url, **filters)
    ] == ["aaaNT"]


@pytest.mark.parametrize(
    ("filters", "cause"),
    [
        ({"ids": "aaaNT,aaa-closed"}, "aaa-closed has no text"),
        ({"ids": "../ddd"}, "Unknown eBible id"),
        ({"language": "ccc"}, "redistributable"),
        ({"family": "Famic"}, "fetch glottolog"),
        ({}, "Name translations"),
        ({"all": True, "language": "aaa"}, "give no id"),
    ],
)
def test_unmatched_filter_downloads_nothing(empty_corpus, server, filters, cause):
    with pytest.raises(InputError, match=cause):
        empty_corpus.fetch_ebible(base_url=server.url, **filters)
    assert {name for name, _ in server.log} <= {"translations.csv"}
    assert not empty_corpus.root.exists()


def test_all_resumes_without_parsing_stored_translations(empty_corpus, server, monkeypatch):
    server.faults["bbb-old_usfm.zip"] = ["truncate"] * download.MAX_ATTEMPTS
    results = fetch_translations(empty_corpus, server, all=True)
    assert results == [("aaa-aaaNT", "added"), (None, "failed")]
    ingest_spy = Mock(wraps=fetch.ingest_paths)
    monkeypatch.setattr(fetch, "ingest_paths", ingest_spy)
    results = fetch_translations(empty_corpus, server, all=True)
    assert results == [("aaa-aaaNT", "unchanged"), ("bbb-old", "added")]
    assert (ingest_spy.call_count, get_status_codes(server)) == (1, [200, 304])
    empty_corpus.revert(0)
    assert fetch_translations(empty_corpus, server, "aaaNT") == [("aaa-aaaNT", "added")]


def test_licence_filter_skips_translations_that_forbid_derivatives(empty_corpus, server):
    results = empty_corpus.fetch_ebible(all=True, licence="derivatives", base_url=server.url)
    assert [result.status for result in results] == ["skipped", "added"]
    assert "CC BY-NC-ND 4.0" in results[0].messages[0]
    assert [edition.edition for edition in empty_corpus.editions()] == ["bbb-old"]


def test_macrolanguage_has_family_and_translations_of_its_members(empty_corpus, server):
    server.files["languages.csv"] = LANGUAGES_CSV.replace(",aaa,", ",swh,").encode()
    server.files["translations.csv"] = TRANSLATIONS_CSV.replace('"aaa",', '"swh",').encode()
    empty_corpus.fetch_glottolog(base_url=server.url)
    assert fetch_translations(empty_corpus, server, language="sw") == [("swh-aaaNT", "added")]
    Path("families.csv").write_text("code,family,genus\nzh,Sino-Tibetan,Sinitic\n")
    empty_corpus.import_languages("families.csv")
    for code in ("sw", "cmn"):
        Path(f"{code}.tsv").write_text("MRK 1:1\tAlpha.\n")
        empty_corpus.ingest(f"{code}.tsv")
    assert [(row.language, row.family, row.genus) for row in empty_corpus.languages()] == [
        ("cmn", "Sino-Tibetan", "Sinitic"),
        ("swa", "Famic", "Western"),
        ("swh", "Famic", "Western"),
    ]


def test_cache_is_revalidated_by_etag(empty_corpus, server):
    assert fetch_translations(empty_corpus, server, "aaaNT") == [("aaa-aaaNT", "added")]
    assert fetch_translations(empty_corpus, server, "aaaNT") == [("aaa-aaaNT", "unchanged")]
    server.files["aaaNT_usfm.zip"] = build_usfm_archive("Revised.")
    assert fetch_translations(empty_corpus, server, "aaaNT") == [("aaa-aaaNT", "changed")]
    assert get_status_codes(server) == [200, 304, 200]


def test_download_retries_503_and_resumes_interrupted_transfer(empty_corpus, server):
    server.faults["aaaNT_usfm.zip"] = ["unavailable", "truncate", "truncate"]
    assert fetch_translations(empty_corpus, server, "aaaNT") == [("aaa-aaaNT", "added")]
    assert get_status_codes(server) == [503, 200, 206, 206]


@pytest.mark.parametrize(("text", "status"), [("Alpha.", 206), ("Revised.", 200)])
def test_next_run_resumes_download_unless_file_changed(empty_corpus, server, text, status):
    server.faults["aaaNT_usfm.zip"] = ["truncate"] * download.MAX_ATTEMPTS
    assert fetch_translations(empty_corpus, server, "aaaNT") == [(None, "failed")]
    if text != "Alpha.":
        server.files["aaaNT_usfm.zip"] = build_usfm_archive(text)
    fetch_translations(empty_corpus, server, "aaaNT")
    assert (empty_corpus.show("MRK 1:1")[0].text, get_status_codes(server)[-1]) == (text, status)


@pytest.mark.parametrize(
    "content", [None, b"<html>Sign in</html>", build_usfm_archive("A").replace(b"v 1", b"v 2")]
)
def test_corrupt_download_is_evicted_and_others_are_stored(empty_corpus, server, content):
    valid_archive, server.files["aaaNT_usfm.zip"] = server.files["aaaNT_usfm.zip"], content
    assert fetch_translations(empty_corpus, server, "aaaNT", "bbb-old") == [
        (None, "failed"),
        ("bbb-old", "added"),
    ]
    assert not list(empty_corpus.root.parent.glob("cache/*/aaaNT_usfm.zip"))
    server.files["aaaNT_usfm.zip"] = valid_archive
    assert fetch_translations(empty_corpus, server, "aaaNT") == [("aaa-aaaNT", "added")]


def test_oversized_download_is_rejected(empty_corpus, server, monkeypatch):
    monkeypatch.setattr(download, "MAX_FILE_BYTES", 10_000)
    (result,) = empty_corpus.fetch_ebible("aaaNT", base_url=server.url)
    assert "over the limit" in result.messages[0]


def test_cache_is_used_when_server_is_unreachable(empty_corpus, server):
    fetch_translations(empty_corpus, server, "aaaNT")
    server.verify_request = lambda *_: False
    assert fetch_translations(empty_corpus, server, "aaaNT", "bbb-old") == [
        ("aaa-aaaNT", "unchanged"),
        (None, "failed"),
    ]
    with pytest.raises(CorpusError, match="Cannot reach"):
        empty_corpus.fetch_glottolog(base_url=server.url)


def test_html_response_for_translation_list_raises_error(empty_corpus, server):
    server.files["translations.csv"] = b"<html>Sign in</html>"
    with pytest.raises(CorpusError, match="no column languageCode"):
        empty_corpus.list_ebible(base_url=server.url)
