"""A preview's build of the whole book, in a process of its own.

In a thread, it would take the interpreter from the page that an author is waiting for.
The two processes share the cache on disk, and nothing else.
"""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from logging.handlers import QueueHandler
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection

from machine_room._book import Book
from machine_room._site.preview import Preview
from machine_room.errors import BookError

_LOOK_SECONDS = 0.5
_REST_SECONDS = 4  # The edited page, and the browser, can use both cores.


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
        with theirs, _interrupts_held():
            arguments = theirs, self._book, self._machine, gc.get_threshold()[0]
            spawn.Process(target=_work, args=arguments, daemon=True).start()
        return ours


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A child inherits this, so Ctrl+C cannot break into its imports."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # Its start would let them through again.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class _LogDownTheLine(QueueHandler):
    def __init__(self, line: Connection) -> None:
        logging.Handler.__init__(self)
        self._line = line

    def enqueue(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # The server has gone.
            self._line.send(record)


def _work(line: Connection, book: Book, machine: str | None, threshold: int) -> None:
    """Drop a build that an edit has overtaken, and end when the server does."""
    # Ctrl+C is for the server, which then ends us. An exit clears scratch folders.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
        os.nice(10)
    gc.set_threshold(threshold)
    logger = logging.getLogger("mkdocs")
    logger.setLevel(logging.INFO)
    logger.addHandler(_LogDownTheLine(line))
    preview = Preview(book, machine, rest_seconds=_REST_SECONDS)
    # Not in the main thread, where running a lab would take over both signals.
    builder = threading.Thread(target=_answer, args=[line, preview], daemon=True)
    builder.start()
    server = multiprocessing.parent_process()
    while server and server.is_alive() and builder.is_alive():
        preview.look()
        server.join(_LOOK_SECONDS)


def _answer(line: Connection, preview: Preview) -> None:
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
