"""Serving a preview to this machine's browser, which reloads after an edit."""

import importlib
import logging
import mimetypes
from contextlib import suppress
from functools import partial
from html import escape
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote, urlsplit

from machine_room._book import Book
from machine_room._shelf import Shelf
from machine_room._site.background import Background
from machine_room._site.preview import Draft, Preview
from machine_room.errors import BookError

_VERSION = ".version"
_PARTS_OF_A_PAGE = ("font", "image", "script", "style")
_RELOADER = """<script id="reloader">
(async () => {{
  for (;;) {{
    await new Promise((done) => setTimeout(done, 300));
    if (document.hidden) continue;
    const now = await fetch("/{address}").then((reply) => reply.text(), () => null);
    if (now && now !== "{version}") return location.reload();
  }}
}})();
</script>"""
_NOTICE = """<!doctype html><html lang="en-GB"><meta charset="utf-8">
<link rel="icon" href="data:,"><title>{0}</title><h1>{0}</h1><p>{1}</p>"""
# Windows takes these from its registry, where they are often wrong.
_TYPES = {"js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}

_log = logging.getLogger("mkdocs.plugins.machine-room")


def serve(book: Book, machine: str | None, port: int) -> None:
    if machine is not None:
        Shelf(book).require_machine(machine)
    preview = Preview(book, machine, Background(book, machine).file)
    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), partial(_Handler, preview))
    except OSError as error:
        raise BookError(
            f"Cannot serve on port {port}: {error.strerror}. Try --port."
        ) from error
    importlib.import_module("machine_room._drawing")  # Or the first edit would wait.
    logger, terminal = logging.getLogger("mkdocs"), logging.StreamHandler()
    terminal.addFilter(_OnceForEachEdit(preview))
    logger.setLevel(logging.INFO)
    logger.addHandler(terminal)
    _log.info(f"Serving on http://127.0.0.1:{port}/ until you press Ctrl+C.")
    with server, suppress(KeyboardInterrupt):
        server.serve_forever()
    terminal.setLevel(logging.CRITICAL)  # The builds that we leave have no fault.


class _OnceForEachEdit(logging.Filter):
    """A page is built alone and again with the rest. MkDocs' own progress is noise."""

    def __init__(self, preview: Preview) -> None:
        super().__init__(_log.name)
        self._preview = preview
        self._said: dict[str, str] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING and not super().filter(record):
            return False
        message, version = record.getMessage(), _version_of(self._preview.draft)
        said_at, self._said[message] = self._said.get(message), version
        return said_at != version


class _Handler(BaseHTTPRequestHandler):
    def __init__(self, preview: Preview, *arguments: Any) -> None:
        self.preview = preview
        with suppress(ConnectionError):  # A reload leaves its requests behind.
            super().__init__(*arguments)

    def do_GET(self) -> None:
        path = unquote(urlsplit(self.path).path)
        address = (path + "index.html" * path.endswith("/")).removeprefix("/")
        # A page's parts need no look of their own: an edit reloads them with it.
        is_part = self.headers["Sec-Fetch-Dest"] in _PARTS_OF_A_PAGE
        if is_part and (part := self.preview.draft.files.get(address)):
            self._send(HTTPStatus.OK, _type_of(address), part)
            return
        # Taken first: a page may reload needlessly, but never stays out of date.
        version = _version_of(self.preview.look())
        if address == _VERSION:
            self._send(HTTPStatus.OK, "text/plain", version.encode())
            return
        status, content = self._find(address)
        kind = _type_of(address) if status == HTTPStatus.OK else "text/html"
        if kind == "text/html":
            content += _RELOADER.format(address=_VERSION, version=version).encode()
        self._send(status, kind, content)

    def _find(self, address: str) -> tuple[HTTPStatus, bytes]:
        try:
            if (content := self.preview.file(address)) is not None:
                return HTTPStatus.OK, content
        except Exception as error:
            _log.error(str(error), exc_info=not isinstance(error, BookError))
            notice = _NOTICE.format("The preview has a fault", escape(str(error)))
            return HTTPStatus.INTERNAL_SERVER_ERROR, notice.encode()
        missing = f'The preview has no {escape(address)}. <a href="/">Home</a>'
        return HTTPStatus.NOT_FOUND, _NOTICE.format("Not found", missing).encode()

    def _send(self, status: HTTPStatus, kind: str, content: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Cache-Control", "no-cache")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        """A browser asks for the version three times a second."""


def _version_of(draft: Draft) -> str:
    return f"{draft.stamp.code}.{draft.stamp.pages}"


def _type_of(address: str) -> str:
    known = _TYPES.get(address.rpartition(".")[2]) or mimetypes.guess_type(address)[0]
    return known or "application/octet-stream"
