"""Serves a saved model on loopback: `python serve.py model.dtree`, then POST one row as a JSON object.

Dates are written as in ISO 8601.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import dtree_rs

MAX_BODY = 100_000


def make_server(path: Path, port: int) -> ThreadingHTTPServer:
    model = dtree_rs.load(path)  # Immutable, so every thread shares it without a lock.

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_POST(self) -> None:
            try:
                length = int(self.headers.get("Content-Length", 0))
                if not 0 < length <= MAX_BODY:
                    raise ValueError(f"The body must have 1 to {MAX_BODY} bytes.")
                row = dict(json.loads(self.rfile.read(length)))
                status, answer = 200, {"prediction": model.predict(row).tolist()[0]}
            except (ValueError, TypeError, IndexError) as error:
                status, answer = 400, {"error": str(error)}
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


if __name__ == "__main__":
    make_server(Path(sys.argv[1]), 8000).serve_forever()
