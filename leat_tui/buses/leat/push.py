"""A push that moves a ref only from the commit that we last saw there."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from dulwich.client import GitClient
from dulwich.errors import GitProtocolError, SendPackError
from dulwich.objects import ObjectID
from dulwich.pack import REF_DELTA, UnpackedObject
from dulwich.refs import Ref

from leat_tui.buses.leat.failures import explained, is_outage, reason_for, server_words
from leat_tui.buses.leat.objects import NewObject
from leat_tui.buses.leat.programs import ProgramClient
from leat_tui.errors import BusError, Contended, Refused, Unreachable

_LOST_RACE = re.compile(
    r"failed to (update ref|lock)|cannot lock|incorrect old value|already exists|non-fast-forward|fetch first"
)
_SERVER_FULL = re.compile(
    r"No space left|quota exceeded|File too large|Read-only file system|unable to create temporary|died of signal"
)


def push_commit(
    client: GitClient, path: str, label: str, ref_name: str, parent: str | None, objects: Sequence[NewObject]
) -> None:
    """Move the ref to the last object, only if it is still at `parent`."""
    ref = Ref(ref_name.encode())
    said: list[bytes] = []
    under_way = False

    def compare_and_swap(refs: dict[Ref, ObjectID]) -> dict[Ref, ObjectID]:
        # dulwich force-pushes. Without this check, a race erases other people's messages.
        if (refs[ref].decode() if ref in refs else None) != parent:
            raise Contended("another writer pushed first")
        return {ref: ObjectID(objects[-1].sha.encode())}

    def pack(*_: Any, **__: Any) -> tuple[int, Iterator[UnpackedObject]]:
        nonlocal under_way
        under_way = True
        return len(objects), map(_packed, objects)

    with explained(label):
        try:
            status = client.send_pack(path.encode(), compare_and_swap, pack, progress=said.append).ref_status
        except SendPackError as error:
            raise _unpack_failure(error.args[0], said + _last_words(client)) from None
        except (GitProtocolError, OSError) as error:
            if not under_way:
                raise
            words = server_words(said + _last_words(client))
            if "aborted by hook" in words and not is_outage(words):
                raise Refused(words) from None
            # Whatever else was said, the push may have landed, so this must not pass for a refusal.
            raise Unreachable(f"{label} did not answer the push: {words or reason_for(error)}") from None
    if not status or ref not in status:
        raise Unreachable(f"{label} did not say whether it took the push")
    if reason := status[ref]:
        raise _rejection(reason, said)


def probe_push(client: GitClient, path: str) -> None:
    """Ask to push and send nothing, which shows whether the login may write."""
    client.send_pack(path.encode(), lambda refs: {}, lambda *_, **__: (0, iter(())))


def _last_words(client: GitClient) -> list[bytes]:
    return client.last_words() if isinstance(client, ProgramClient) else []


def _unpack_failure(status: bytes | str, said: list[bytes]) -> BusError:
    reason = server_words([status if isinstance(status, bytes) else status.encode()])
    if "abnormal exit" in reason and not server_words(said):
        # A rule would have said why, so this was a crash.
        return Unreachable(f"the server can't store the push: {reason}")
    return _rejection(reason, said)


def _rejection(reason: str, said: list[bytes]) -> BusError:
    words = f"{text} ({reason})" if (text := server_words(said)) else reason
    if is_outage(f"{text}\n{reason}"):
        return Unreachable(f"the server is in trouble: {words}")
    if "hook" not in reason:
        if _SERVER_FULL.search(words):
            return Unreachable(f"the server can't store the push: {words}")
        if _LOST_RACE.search(reason):
            return Contended(words)
    return Refused(words)


def _packed(new: NewObject) -> UnpackedObject:
    sha = bytes.fromhex(new.sha)
    if not new.shared:
        return UnpackedObject(new.kind, sha=sha, decomp_chunks=[new.data])
    delta = append_delta(new.shared, new.data[new.shared :])
    return UnpackedObject(REF_DELTA, sha=sha, delta_base=bytes.fromhex(new.base), decomp_chunks=[delta])


def append_delta(base_size: int, added: bytes) -> bytes:
    """git's delta for "all of the base, then this", so that a push costs the message and not the lane."""
    delta = bytearray()
    for size in (base_size, base_size + len(added)):
        while size > 0x7F:
            delta.append(size & 0x7F | 0x80)
            size >>= 7
        delta.append(size)
    for start in range(0, base_size, 0xFFFFFF):
        delta += b"\xff" + start.to_bytes(4, "little") + min(0xFFFFFF, base_size - start).to_bytes(3, "little")
    for start in range(0, len(added), 0x7F):
        piece = added[start : start + 0x7F]
        delta += bytes([len(piece)]) + piece
    return bytes(delta)
