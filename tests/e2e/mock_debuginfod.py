"""A server that fails as a real debuginfod can't be made to. The first folder of a path says how.

Usage: mock_debuginfod.py URL-OF-A-REAL-ONE [CERTIFICATE]. Prints its own address.
"""
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REAL_URL, *CERTIFICATE = sys.argv[1:]
SENT_DATA = threading.Event()


class Handler(BaseHTTPRequestHandler):
    def answer(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
        if body:
            SENT_DATA.set()

    def redirect(self, url):
        self.answer(302, headers={"Location": url})

    def do_GET(self):
        _, how, rest = self.path.split("/", 2)
        if how.isdigit():
            self.answer(int(how))
        elif how == "hang-up":
            self.close_connection = True
        elif how == "cut":
            self.answer(200, b"\x7fELF", {"Content-Length": 99999})
        elif how == "login":
            self.answer(200, b"<!DOCTYPE html>\n" + b"<p>Log in</p>\n" * 99)
        elif how == "loop":
            self.redirect(self.path)
        elif how.startswith("to-"):
            self.redirect(f"/{how.removeprefix('to-')}/{rest}")

        elif how == "private" and self.headers["Authorization"] != "Bearer sesame":
            self.answer(401)
        elif how == "last":
            # Loses the race to any server that sends its data at once.
            SENT_DATA.wait()
            self.redirect(f"{REAL_URL}/{rest}")
        else:
            self.redirect(f"{REAL_URL}/{rest}")

    def log_message(self, *_):
        """A loop of redirects would fill the test's output."""


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
if CERTIFICATE:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*CERTIFICATE)
    server.socket = context.wrap_socket(server.socket, server_side=True)
print(f"{'https' if CERTIFICATE else 'http'}://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
