"""One small file under one ref of any git repository: reading it, and replacing it only if it has not changed.

Each version is a commit with no parent, so no history grows.
"""

import shutil
import stat
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from dulwich.client import GitClient
from dulwich.errors import FileFormatException, SendPackError
from dulwich.objects import ObjectID
from dulwich.pack import UnpackedObject
from dulwich.refs import Ref

from leat_tui.buses.leat.failures import server_words
from leat_tui.buses.leat.gitlock import clear_our_stale_locks, git_lock
from leat_tui.buses.leat.local import LocalSource
from leat_tui.buses.leat.objects import BLOB, COMMIT, TREE, TYPE_NAMES, NewObject, Read, entries, new_object, root_of
from leat_tui.buses.leat.push import probe_push
from leat_tui.buses.leat.transport import Transport
from leat_tui.buses.protocol import BusContext
from leat_tui.errors import Contended, NoAccess, Refused, Unreachable

MOST_BYTES = 8_000_000


class Version(NamedTuple):
    # Empty while there is no such ref.
    commit: str = ""
    data: bytes = b""


class _NothingHeld:
    """Tells the server of no commit, so that it sends whole objects."""

    def __init__(self) -> None:
        self.shallow: set[ObjectID] = set()

    def __next__(self) -> None:
        return None

    def ack(self, sha: ObjectID) -> None:
        return

    def nak(self) -> None:
        return


class GitRef:
    def __init__(self, context: BusContext, ref: str, file: str) -> None:
        self._ref, self._file, self._label = Ref(ref.encode()), file.encode(), context.address.label
        location = context.address.location
        self._local = LocalSource(Path(location), context) if location.startswith("/") else None
        self._transport = Transport(context)
        self._held = Version()

    def read(self) -> Version:
        """Downloads only what has changed since the last call."""
        if local := self._local:
            with local.opened():
                if (tip := self._local_tip(local)) != self._held.commit:
                    self._held = self._version(tip, local.read)
        else:
            self._held = self._transport.call(self._fetch)
        return self._held

    def swap(self, old: Version, data: bytes) -> Version:
        """Returns the new version. Raises `Contended` if the ref is no longer at `old`."""
        local = self._local
        if local:
            with local.opened():
                local.check_push()
                # Only git applies a repository's rules, so it takes the push where it can.
                if local.algorithm != "sha1" or not shutil.which("git"):
                    self._write_in_place(local, old, objects := self._objects(data, local.algorithm))
                    return Version(objects[-1].sha, data)
        objects = self._objects(data, "sha1")
        if refusal := self._transport.call(lambda client, path: self._push(client, path, old, objects), push=True):
            if self.read().commit != old.commit or "lock" in refusal:
                raise Contended(refusal)
            raise Refused(f"{self._label} refused {self._ref.decode()}: {refusal}")
        self._held = Version(objects[-1].sha, data)
        return self._held

    def check_writable(self) -> None:
        if self._local:
            with self._local.opened():
                self._local.check_push()
        else:
            self._transport.call(probe_push, push=True)

    def close(self) -> None:
        self._transport.close()

    def _local_tip(self, local: LocalSource) -> str:
        return (local.repo.refs.read_ref(self._ref) or b"").decode("ascii", "replace")

    def _foreign(self) -> NoAccess:
        return NoAccess(f"{self._ref.decode()} in {self._label} holds something else: delete that ref to start afresh")

    def _version(self, tip: str, read: Read) -> Version:
        if not tip:
            return Version()
        with suppress(KeyError, ValueError, AssertionError, FileFormatException):
            ((name, (mode, blob)),) = entries(read, root_of(read, tip)).items()
            if name == self._file and stat.S_ISREG(mode) and len(data := read(blob)) <= MOST_BYTES:
                return Version(tip, data)
        raise self._foreign()

    def _fetch(self, client: GitClient, path: str) -> Version:
        pack = bytearray()

        def wants(refs: Any, depth: int | None = None) -> list[ObjectID]:
            tip = refs.get(self._ref)
            return [tip] if tip and tip.decode() != self._held.commit else []

        def write(data: bytes) -> int:
            pack.extend(data)
            if len(pack) > MOST_BYTES:
                raise self._foreign()
            return len(data)

        found = client.fetch_pack(path, wants, _NothingHeld(), write, depth=1, ref_prefix=[self._ref])
        if found.object_format not in (None, "sha1"):
            raise NoAccess(f"{self._label} uses SHA-256, which works here only by a local path")
        tip = (found.refs.get(self._ref) or b"").decode()
        if tip == self._held.commit:
            return self._held
        try:
            objects = {one.sha: one.data for one in self._unpacked(bytes(pack))}
        except (zlib.error, IndexError):
            raise Unreachable(f"the reply from {self._label} was cut short or damaged") from None
        return self._version(tip, objects.__getitem__)

    def _unpacked(self, pack: bytes) -> Iterator[NewObject]:
        """A commit, a tree and a blob. dulwich's reader would inflate an object of any size."""
        count, rest = int.from_bytes(pack[8:12]), pack[12:]
        for _ in range(count):
            kind, start = rest[0] >> 4 & 7, 1
            while rest[start - 1] & 0x80:
                start += 1
            if count != 3 or kind not in TYPE_NAMES:
                raise self._foreign()
            inflater = zlib.decompressobj()
            data = inflater.decompress(rest[start:], MOST_BYTES + 1)
            if len(data) > MOST_BYTES:
                raise self._foreign()
            if not inflater.eof:
                raise zlib.error
            rest = inflater.unused_data
            yield new_object(kind, data, "sha1")

    def _objects(self, data: bytes, algorithm: str) -> list[NewObject]:
        blob = new_object(BLOB, data, algorithm)
        tree = new_object(TREE, b"100644 %s\0%s" % (self._file, bytes.fromhex(blob.sha)), algorithm)
        who = "leat-tui <desk@leat-tui> 0 +0000"
        commit = f"tree {tree.sha}\nauthor {who}\ncommitter {who}\n\nWritten by leat-tui\n"
        return [blob, tree, new_object(COMMIT, commit.encode(), algorithm)]

    def _write_in_place(self, local: LocalSource, old: Version, objects: list[NewObject]) -> None:
        local.store(objects)
        file, content = local.git_dir / self._ref.decode(), objects[-1].sha.encode() + b"\n"
        clear_our_stale_locks(local.git_dir, [file])
        with git_lock(local.git_dir, file, local.file_mode, content) as write:
            if self._local_tip(local) != old.commit:
                raise Contended("another writer pushed first")
            write(content)

    def _push(self, client: GitClient, path: str, old: Version, objects: list[NewObject]) -> str:
        """Why the server said no, if it did."""
        said: list[bytes] = []

        def compare_and_swap(refs: dict[Ref, ObjectID]) -> dict[Ref, ObjectID]:
            # dulwich force-pushes. Without this check, a race erases what the other writer put there.
            if refs.get(self._ref, b"").decode() != old.commit:
                raise Contended("another writer pushed first")
            return {self._ref: ObjectID(objects[-1].sha.encode())}

        def pack(*_: Any, **__: Any) -> tuple[int, Iterator[UnpackedObject]]:
            packed = (UnpackedObject(one.kind, sha=bytes.fromhex(one.sha), decomp_chunks=[one.data]) for one in objects)
            return len(objects), packed

        try:
            status = client.send_pack(path.encode(), compare_and_swap, pack, progress=said.append).ref_status
        except SendPackError:
            return server_words(said) or "it could not unpack the push"
        if not status or self._ref not in status:
            raise Unreachable(f"{self._label} did not say whether it took the push")
        reason = status[self._ref]
        return " ".join(f"{server_words(said)} ({reason})".split()) if reason else ""
