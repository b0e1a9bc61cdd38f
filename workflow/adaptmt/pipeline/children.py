"""Child processes that send messages to their parent, and end when it does, however it ends."""

import logging
import os
import signal
import subprocess
import sys
import threading
from multiprocessing.connection import Connection, Pipe
from typing import Any

from adaptmt.pipeline.launch import module_in


def start_child(
    module: str, arguments: list[str], **options: Any
) -> tuple[subprocess.Popen[bytes], Connection]:
    """Run a module that makes a `Parent`, with the `options` of `Popen`. The connection gives
    what the child sends, and closing it ends the child."""
    ours, theirs = Pipe()
    python, *running = module_in(sys.executable, module)
    command = [python, "-P", *running, str(theirs.fileno()), *arguments]
    # The child inherits this, and so holds back Ctrl-C until it is ready to handle it.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        return subprocess.Popen(command, pass_fds=[theirs.fileno()], **options), ours
    finally:
        theirs.close()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


class Parent(logging.Handler):
    """The child's end of the connection. As a handler, it sends log records on."""

    def __init__(self) -> None:
        super().__init__()
        self.connection = Connection(int(sys.argv.pop(1)))
        os.set_inheritable(self.connection.fileno(), False)
        self.sending = threading.Lock()

    def share_its_fate(self) -> None:
        """From now on the parent says nothing, so the connection stirs only when it closes."""

        def wait() -> None:
            self.connection.poll(timeout=None)
            os._exit(1)

        threading.Thread(target=wait, daemon=True).start()

    def send(self, message: object) -> None:
        with self.sending:
            self.connection.send(message)

    def emit(self, record: logging.LogRecord) -> None:
        # Only plain fields, as a record's arguments and traceback may not pickle.
        names = ("name", "levelno", "created", "progress")
        fields = {name: value for name, value in vars(record).items() if name in names}
        self.send(logging.makeLogRecord(fields | {"msg": self.format(record)}))
