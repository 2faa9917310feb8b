"""Proxies and certificates for servers on loopback. The proxies lead nowhere else."""

import base64
import datetime
import ipaddress
import select
import socket
import ssl
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.gitservers import Listener


class Proxy(Listener):
    """Speaks HTTP and SOCKS5. `used` counts the connections that it carried. `login` is "user:password"."""

    def __init__(self, login=None):
        self.login, self.used = login, 0
        super().__init__()
        self.place = f"127.0.0.1:{self.port}"

    def serve(self, client):
        is_socks = client.recv(1, socket.MSG_PEEK) == b"\5"
        host, port, first = self._socks(client) if is_socks else self._http(client)
        if host == "127.0.0.1":
            self.used += 1
            with socket.create_connection((host, port)) as server:
                self._carry(client, server, first)

    def _carry(self, client, server, first):
        server.sendall(first)
        while data := (ready := select.select([client, server], [], [])[0][0]).recv(65536):
            # A plain request names the whole URL, and the server expects only the path.
            origin = b" http://127.0.0.1:%d/" % server.getpeername()[1]
            server.sendall(data.replace(origin, b" /", 1)) if ready is client else client.sendall(data)

    def _http(self, client):
        head = b""
        while not head.endswith(b"\r\n\r\n"):
            if not (byte := client.recv(1)):
                return None, None, None
            head += byte
        if self.login and b"Basic " + base64.b64encode(self.login.encode()) not in head:
            client.sendall(
                b"HTTP/1.1 407 Proxy Authentication Required\r\nProxy-Authenticate: Basic\r\n"
                b"Content-Length: 0\r\nConnection: close\r\n\r\n"
            )
            return None, None, None
        method, target = head.decode().split()[:2]
        url = urlsplit(target if "://" in target else f"//{target}")
        if method == "CONNECT":
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            return url.hostname, url.port, b""
        return url.hostname, url.port, head.replace(f" http://{url.netloc}".encode(), b" ", 1)

    def _socks(self, client):
        client.recv(257)
        client.sendall(b"\5\0")
        request = client.recv(10, socket.MSG_WAITALL)
        client.sendall(b"\5\0\0\1" + bytes(6))
        return socket.inet_ntoa(request[4:8]), int.from_bytes(request[8:]), b""


class Certificate:
    """Self-signed for 127.0.0.1, so it serves as the server's, the client's and the authority's."""

    def __init__(self, folder):
        key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "loopback")])
        day = datetime.timedelta(days=1)
        builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
        pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
        self.file, self.key, self.locked_key = folder / "cert.pem", folder / "key.pem", folder / "locked.pem"
        self.file.write_bytes(builder.add_extension(names, False).sign(key, hashes.SHA256()).public_bytes(pem))
        self.key.write_bytes(key.private_bytes(pem, form, serialization.NoEncryption()))
        self.locked_key.write_bytes(key.private_bytes(pem, form, serialization.BestAvailableEncryption(b"phrase")))

    def for_server(self, wants_client=False):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.file, self.key)
        if wants_client:
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_verify_locations(self.file)
        return context
