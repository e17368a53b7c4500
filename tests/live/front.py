"""A server in front of the sandbox's API server that can fail or dawdle, and proxies."""

import json
import select
import socket
import socketserver
import ssl
import threading
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.client import HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec

from webhook.server.certificates import KeyPair, new_ca


def write_bare_certificates(directory):
    """As older cluster installers made them: the leaf has no Authority Key Identifier."""
    now, key = datetime.now(UTC), ec.generate_private_key(ec.SECP256R1())
    ca = new_ca(now, timedelta(days=1))
    names = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    subject = x509.Name.from_rfc4514_string("CN=front")
    dates = now - timedelta(hours=1), now + timedelta(days=1)
    builder = x509.CertificateBuilder(ca.certificate.subject, subject, key.public_key(), 7, *dates)
    leaf = KeyPair(builder.add_extension(names, False).sign(ca.key, hashes.SHA256()), key)
    (directory / "front.pem").write_bytes(leaf.certificate_pem + leaf.key_pem)
    (directory / "front-ca.crt").write_bytes(ca.certificate_pem)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        front = self.server
        front.seen.append((self.path, self.headers))
        with suppress(OSError):
            if status := front.fault(self.path):
                self.send_response(status)
                self.send_header("Retry-After", "0")
                self.end_headers()
                self.wfile.write(json.dumps({"message": f"a {status} from the test"}).encode())
            else:
                self._forward(front)

    def _forward(self, front):
        context = ssl.create_default_context(cafile=front.plane.ca)
        behind = HTTPSConnection("127.0.0.1", front.plane.port, context=context)
        behind.putrequest("GET", self.path, skip_host=True, skip_accept_encoding=True)
        for header in self.headers.items():
            behind.putheader(*header)
        behind.endheaders()
        answer = behind.getresponse()
        self.wfile.write(b"HTTP/1.1 %d -\r\n" % answer.status)
        self.wfile.write(b"Transfer-Encoding: chunked\r\nConnection: close\r\n\r\n")
        while piece := answer.read1(20 if front.trickles(self.path) else 2**16):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
            time.sleep(0.5 if front.trickles(self.path) else 0)
        self.wfile.write(b"0\r\n\r\n")
        behind.close()


@contextmanager
def _serving(server):
    server.daemon_threads, server.block_on_close = True, False
    server.handle_error = lambda *_: None
    server.port = server.server_address[1]
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    with server:
        yield server
        server.shutdown()


class _Front(ThreadingHTTPServer):
    request_queue_size = 128


def front_of(plane, directory):
    """`fault(path)` gives a status to answer with, and `trickles(path)` slows an answer down."""
    write_bare_certificates(directory)
    server = _Front(("127.0.0.1", 0), _Handler)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(directory / "front.pem")
    server.socket = context.wrap_socket(server.socket, True, do_handshake_on_connect=False)
    server.plane, server.seen, server.ca = plane, [], directory / "front-ca.crt"
    server.fault = server.trickles = lambda _: None
    return _serving(server)


class _Tunnel(socketserver.BaseRequestHandler):
    def handle(self):
        near = self.request
        greeting = near.recv(4096)
        self.server.greetings.append(greeting)
        if greeting.startswith(b"CONNECT"):
            near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            near.sendall(b"\5\0")
            near.recv(4096)
            near.sendall(b"\5\0\0\1" + bytes(6))
        with socket.create_connection(("127.0.0.1", self.server.target)) as far:
            while True:
                for each in select.select([near, far], [], [])[0]:
                    if not (data := each.recv(2**16)):
                        return
                    (far if each is near else near).sendall(data)


def proxy_to(port):
    """It speaks HTTP and SOCKS 5, and connects to this port whatever it is asked for."""
    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Tunnel)
    server.target, server.greetings = port, []
    return _serving(server)
