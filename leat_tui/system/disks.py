"""Telling a network disk from a local one."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

from leat_tui.system import processes

# Linux prints `DEVICE on PLACE type KIND (OPTIONS)`. macOS and the BSDs print `DEVICE on PLACE (KIND, OPTIONS)`.
_MOUNT = re.compile(r"^.*? on (/.*?) (?:type (\S+) )?\((\w*)[^()]*\)$", re.MULTILINE)
_NETWORK = re.compile(
    r"nfs\d?|cifs|smb\w*|afpfs|afs|webdav|davfs|9p|ceph|glusterfs|lustre|gpfs|beegfs|vboxsf"
    r"|fuse\.(sshfs|rclone|s3fs|gcsfuse|glusterfs|ceph-fuse)"
)


def network_disk(path: Path) -> str:
    """The kind of network file system that holds `path`. Empty for a local one, or if the system doesn't say."""
    listing = ""
    with suppress(OSError, subprocess.TimeoutExpired):
        listing = os.fsdecode(processes.run(["mount"], 5, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout)
    # Of two mounts in one place, the later hides the earlier.
    kinds = {Path(place): linux or other for place, linux, other in _MOUNT.findall(listing)}
    real = path.resolve()
    kind: str = next((kinds[folder] for folder in (real, *real.parents) if folder in kinds), "")
    return kind if _NETWORK.fullmatch(kind) else ""
