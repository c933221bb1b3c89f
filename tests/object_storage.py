"""Google's and Azure's storage, as far as a state backend reads it, serving the folder `objects`.

It is also an HTTPS proxy that answers for every host itself. Each request is added to the file `requests`.
"""

import http.server
import json
import ssl
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

OBJECTS = Path("objects")
TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
TLS.load_cert_chain("tls/storage.crt", "tls/storage.key")


class Storage(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        Storage(TLS.wrap_socket(self.connection, server_side=True), self.client_address, self.server)
        self.close_connection = True

    def do_GET(self):
        url = urlsplit(self.path)
        query = parse_qs(url.query)
        names = [str(file.relative_to(OBJECTS)) for file in OBJECTS.rglob("*") if file.is_file()]
        listed = [name for name in names if name.startswith(query.get("prefix", [""])[0])]
        name = unquote(url.path).removeprefix("/states/")
        if not self.headers["Authorization"]:
            self.answer(401, "text/plain", "")
        elif url.path.endswith("/o"):
            self.answer(200, "application/json", json.dumps({"items": [{"name": name} for name in listed]}))
        elif query.get("comp") == ["list"]:
            blobs = "".join(f"<Blob><Name>{name}</Name></Blob>" for name in listed)
            self.answer(200, "application/xml", f"<EnumerationResults><Blobs>{blobs}</Blobs></EnumerationResults>")
        elif name in names:
            self.answer(200, "application/octet-stream", (OBJECTS / name).read_text())
        elif url.path.startswith("/storage/v1/b/states/o/"):
            self.answer(200, "application/json", json.dumps({"name": url.path.rpartition("/o/")[2]}))
        else:
            self.answer(404, "application/xml", "<Error><Code>BlobNotFound</Code></Error>")

    def refuse(self):
        self.answer(403, "text/plain", "")
        self.close_connection = True

    do_HEAD = do_GET
    do_PUT = do_POST = do_DELETE = refuse

    def answer(self, status, kind, text):
        with Path("requests").open("a") as log:
            log.write(f"{self.command} {self.path}\n")
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        if status == 404:
            self.send_header("x-ms-error-code", "BlobNotFound")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Storage)
server.handle_error = lambda *_: None
print(server.server_port, flush=True)
server.serve_forever()
