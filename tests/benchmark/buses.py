"""Building a bus once, and handing out copies of it."""

import shutil
import subprocess
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor

from tests.benchmark.corpus import SECONDS_APART, traffic
from tests.support.agents import bare_bus, git

# The board looks at the last day, so an older bus would flatter it.
_FRESH_SECONDS = 6 * 3600


def built(work, shape):
    """The bus's folder, and the time of its newest message."""
    folder, note = work / shape.name, work / f"{shape.name}.ends"
    if not (folder.exists() and note.exists() and time.time() - int(note.read_text()) < _FRESH_SECONDS):
        print(f"building {shape.name}", flush=True)
        note.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        ends = int(time.time())
        # Elsewhere, so that the process that launches and times the program stays small.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(_build_directory if shape.directory else _build_repository, folder, shape, ends).result()
        note.write_text(str(ends))
    return folder, int(note.read_text())


def copy(folder, shape, to):
    if shape.directory:
        shutil.copytree(folder, to)
    else:
        git(to.parent, "clone", "-q", "--bare", folder, to)  # Objects are hard links.
    return to


def _build_directory(folder, shape, ends):
    lanes = defaultdict(list)
    for path, line in traffic(shape, ends):
        lanes[path].append(line)
    folder.mkdir()
    for path, lines in lanes.items():
        (folder / path).write_bytes(b"".join(lines))
        sender = path.removeprefix("from-").removesuffix(".jsonl")
        for reader in set(shape.agents) - {sender}:
            (folder / f"cursor.{reader}.from-{sender}").write_text(str(len(lines)))


def _build_repository(folder, shape, ends):
    lanes, lengths = defaultdict(bytearray), defaultdict(dict)
    for serial, (path, line) in enumerate(traffic(shape, ends)):
        lanes[path] += line
        lengths[path][serial * shape.commits // shape.messages] = len(lanes[path])
    bare_bus(folder)
    with subprocess.Popen(["git", "fast-import", "--quiet"], cwd=folder, stdin=subprocess.PIPE) as importer:
        write, changes, mark = importer.stdin.write, defaultdict(list), 0
        for path, data in lanes.items():
            # Lane by lane and newest first, which gives the deltas that `git gc` would.
            for commit, length in reversed(lengths[path].items()):
                mark += 1
                write(b"blob\nmark :%d\ndata %d\n" % (mark, length))
                write(memoryview(data)[:length])
                changes[commit].append((mark, path))
        for commit in range(shape.commits):
            at = int(ends - (shape.commits - 1 - commit) * SECONDS_APART * shape.messages / shape.commits)
            author = changes[commit][0][1].rpartition("/")[2].removesuffix(".jsonl")
            head = f"commit refs/heads/main\ncommitter {author} <{author}@example.test> {at} +0000\ndata 8\nmessage\n"
            write((head + "".join(f"M 100644 :{mark} {path}\n" for mark, path in changes[commit])).encode())
    assert importer.returncode == 0, "git fast-import failed"
