"""Request authentication, and the sandbox of the SQL endpoint."""

import mimetypes
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from verseweave.errors import InputError
from verseweave.web import catalog_routes
from verseweave.web.server import resolve_token

VERSE = {"run": "first", "id": "41001001-41001001", "was": "", "author": "Ana"}


@pytest.fixture
def session():
    with requests.Session() as session:
        session.trust_env = False
        yield session


def test_serve_prints_loopback_url(drafted_corpus, session):
    command = [sys.executable, "-m", "verseweave", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            assert "default-src 'self'" in session.get(url).headers["Content-Security-Policy"]
        finally:
            process.terminate()


def test_script_media_type_ignores_system_mapping(start_server, session):
    mimetypes.add_type("text/plain", ".js")
    assert (
        session.get(start_server() + "main.js")
        .headers["Content-Type"]
        .startswith("text/javascript")
    )


def test_cross_site_and_invalid_requests_are_rejected(start_server, drafted_corpus, session):
    url, version = start_server() + "api/accept", len(drafted_corpus.log())
    valid_body = VERSE | {"text": "Ka."}
    for headers in [
        {"Host": "other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ]:
        assert session.post(url, json=valid_body, headers=headers).status_code == 403
    for invalid_fields in [
        {"author": " "},
        {"author": "a\nb"},
        {"id": "1-2"},
        {"text": ""},
        {"run": "x"},
    ]:
        assert session.post(url, json=valid_body | invalid_fields).status_code == 400
    assert session.post(url, json=valid_body | {"text": "a" * (1 << 20)}).status_code == 413
    assert len(drafted_corpus.log()) == version
    assert session.post(url, json=valid_body).json()["origin"] == "post-edited"


def test_non_loopback_host_requires_token(start_server, session):
    assert resolve_token("127.0.0.1", None) is resolve_token("::1", None) is None
    assert len(resolve_token("0.0.0.0", None)) >= 32
    assert resolve_token("", None) != resolve_token("", None)
    with pytest.raises(InputError, match="16 or more"):
        resolve_token("0.0.0.0", "")
    url, token = start_server(token="t" * 16).split("#token=")
    for request_token, status in [("", 401), ("u" * 16, 401), (token, 200)]:
        headers = {"Authorization": f"Bearer {request_token}".strip()}
        assert session.get(url + "api/overview", headers=headers).status_code == status


def test_sql_endpoint_is_sandboxed_and_limited(start_server, drafted_corpus, session, monkeypatch):
    url = start_server() + "api/sql"

    def post_query(query):
        return session.post(url, json={"query": query}).json()

    drafted_corpus.accept("tgt-new", "MRK 1:1", "Ka.")
    assert post_query("select count(*) from verses where edition = 'tgt-new'")["rows"] == [["161"]]
    (outside_path := Path("own.csv").absolute()).write_text("a\nhidden\n")
    for query in [
        f"from '{outside_path}'",
        f"from read_text('{drafted_corpus.root}/data/../../own.csv')",
        f"from read_blob('{drafted_corpus.root}/manifest.sqlite')",
        f"from glob('{outside_path.parent}/*')",
    ]:
        assert "no other file" in post_query(query)["error"]
    assert "read-only" in post_query("copy (select 1) to 'x.csv'")["error"]
    large_result = post_query("from range(1000000000)")
    assert (len(large_result["rows"]), large_result["more"]) == (1000, True)
    monkeypatch.setattr(catalog_routes, "SQL_TIMEOUT_SECONDS", 0.2)
    assert "took over" in post_query("select sum(hash(range)) from range(10000000000000)")["error"]
