"""Serves a built site on the loopback interface."""

from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from gaslight_eval.errors import GaslightError, Parameter


class _RequestHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        """Suppress the access log."""

    def end_headers(self) -> None:
        # Otherwise a browser may mix cached files from different builds.
        self.send_header("Cache-Control", "no-cache")
        super().end_headers()


def create_server(directory: Path, port: int) -> ThreadingHTTPServer:
    try:
        return ThreadingHTTPServer(("127.0.0.1", port), partial(_RequestHandler, directory=str(directory)))
    except OSError as error:
        raise GaslightError(
            t"Failed to listen on 127.0.0.1:{port}: {error.strerror}. Use a different {Parameter('port')}."
        ) from None
