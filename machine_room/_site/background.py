"""A preview's build of the whole book, in a process of its own.

In a thread, it would take the interpreter from the page that an author is waiting for.
The two processes share the cache on disk, and nothing else.
"""

import logging
import multiprocessing
import os
import signal
import threading
import traceback
from contextlib import suppress
from dataclasses import replace
from logging.handlers import QueueHandler
from multiprocessing.connection import Connection

from machine_room._book import Book
from machine_room._site.preview import Preview
from machine_room.errors import BookError

_LOOK_SECONDS = 1


class Background:
    """Any thread may use it. The process starts when it is first needed."""

    def __init__(self, book: Book, machine: str | None) -> None:
        self._book, self._machine = replace(book), machine
        self._asking = threading.Lock()
        self._line: Connection | None = None

    def file(self, address: str) -> bytes | None:
        """None if the site has no such file."""
        with self._asking:
            line = self._line = self._line or self._start()
            try:
                line.send(address)
                while isinstance(reply := line.recv(), logging.LogRecord):
                    logging.getLogger(reply.name).handle(reply)
            except (EOFError, OSError) as error:
                self._line = None
                raise BookError(
                    "The build of the whole book was stopped. Reload to try again."
                ) from error
        if isinstance(reply, BookError):
            raise reply
        content: bytes | None = reply
        return content

    def _start(self) -> Connection:
        spawn = multiprocessing.get_context("spawn")  # Threads do not survive a fork.
        ours, theirs = spawn.Pipe()
        with theirs:
            arguments = theirs, self._book, self._machine
            spawn.Process(target=_answer, args=arguments, daemon=True).start()
        return ours


class _LogDownTheLine(QueueHandler):
    def __init__(self, line: Connection) -> None:
        logging.Handler.__init__(self)
        self._line = line

    def enqueue(self, record: logging.LogRecord) -> None:
        self._line.send(record)


def _answer(line: Connection, book: Book, machine: str | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # No traceback at Ctrl+C.
    if hasattr(os, "nice"):
        os.nice(10)
    logger = logging.getLogger("mkdocs")
    logger.setLevel(logging.INFO)
    logger.addHandler(_LogDownTheLine(line))
    preview = Preview(book, machine)
    threading.Thread(target=_keep_watch, args=[preview], daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            line.send(_file_or_fault(preview, line.recv()))


def _file_or_fault(preview: Preview, address: str) -> bytes | BookError | None:
    """As a plain `BookError`, since not every exception can be pickled."""
    try:
        return preview.file(address)
    except BookError as error:
        return BookError(str(error))
    except Exception:
        return BookError(traceback.format_exc())


def _keep_watch(preview: Preview) -> None:
    """Drop a build that an edit has overtaken, and end when the server does."""
    server = multiprocessing.parent_process()
    while server and server.is_alive():
        preview.look()
        server.join(_LOOK_SECONDS)
    os._exit(0)
