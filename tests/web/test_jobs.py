"""Background jobs, their routes' input, and the server's shutdown."""

import itertools
import threading
from pathlib import Path

import duckdb
import pytest
import requests

from verseweave.catalog.client_file import CLIENT_FILE
from verseweave.errors import InputError
from verseweave.web.review_service import ReviewService
from verseweave.web.server import Server


def post_json(url, body):
    with requests.Session() as session:
        session.trust_env = False
        return session.post(url, json=body | {"author": "Ana"})


@pytest.mark.client_file
def test_stopped_server_leaves_no_timer_and_refreshes_client_file(drafted_corpus):
    old_threads, server = set(threading.enumerate()), Server(drafted_corpus, port=0)
    (thread := threading.Thread(target=server.run)).start()
    verse = {"run": "first", "id": "41001001-41001001", "was": "", "text": "Ka."}
    response = post_json(server.url + "api/accept", verse)
    server.stop()
    thread.join()
    new_threads = set(threading.enumerate()) - old_threads
    assert response.ok
    assert not [thread for thread in new_threads if isinstance(thread, threading.Timer)]
    with duckdb.connect(drafted_corpus.root / CLIENT_FILE, read_only=True) as database:
        query = "select text from verses where origin = 'post-edited'"
        assert database.sql(query).fetchall() == [("Ka.",)]


def test_second_job_is_refused_and_close_cancels_first(drafted_corpus):
    service = ReviewService(drafted_corpus)

    def count_forever(corpus):
        for _ in corpus.progress.track(itertools.count(), "Counting"):
            pass

    service.jobs.start_job("Counting", "Ana", count_forever)
    with pytest.raises(InputError, match="Counting is under way"):
        service.jobs.start_job("Other", "Ben", count_forever)
    service.close()
    assert service.jobs.get_status()["error"] == "The server was stopped."


def test_requests_cannot_name_a_path(start_server):
    url = start_server() + "api/"
    Path("passages.txt").write_text("MRK 1")
    body = {"target": "tgt-new", "fast": True, "preview": False}
    for route, passages in itertools.product(["draft", "sync"], ["@passages.txt", "MRK, @x"]):
        assert "no @" in post_json(url + route, body | {"passages": passages}).json()["error"]
    response = post_json(url + "sync", body | {"passages": "MRK", "project": "."})
    assert "There is no project" in response.json()["error"]


def test_project_is_validated_at_start(drafted_corpus):
    with pytest.raises(InputError, match="not a directory"):
        Server(drafted_corpus, port=0, project=Path("missing"))
    Path("empty").mkdir()
    Path("empty/Settings.xml").write_text("<ScriptureText/>")
    with pytest.raises(InputError, match="has no USFM book"):
        Server(drafted_corpus, port=0, project=Path("empty"))


def test_first_visit_opens_first_chapter_with_unchecked_drafts(drafted_corpus):
    service = ReviewService(drafted_corpus)
    drafted_corpus.write("first", "drafts.tsv")
    drafted_corpus.accept_passages("tgt-new", passages="MRK 1:1-19")
    assert service.get_chapter("first", "", [])["section"] == "MRK 1"
    drafted_corpus.accept("tgt-new", "MRK 1:20", "Ka.")
    assert service.get_chapter("first", "", [])["section"] == "MRK 2"
