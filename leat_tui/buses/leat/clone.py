"""Reading where an agent's clone pushes to. Nothing in it is changed."""

import os
from pathlib import Path
from typing import NamedTuple

from dulwich.errors import NotGitRepository
from dulwich.refs import Ref
from dulwich.repo import Repo, UnsupportedExtension, UnsupportedVersion

from leat_tui.errors import LeatError, cause


class Clone(NamedTuple):
    url: str
    branch: str
    # The remote's own default branch, when the clone knows it.
    default: str
    remote: str = ""


def inspect_clone(path: Path) -> Clone:
    try:
        with Repo(path) as repo:
            config = repo.get_config()

            def setting(*names: str) -> str:
                *section, name = map(os.fsencode, names)
                try:
                    return os.fsdecode(config.get(tuple(section), name))
                except KeyError:
                    return ""

            def target(ref: str, prefix: str) -> str:
                link = os.fsdecode(repo.refs.read_ref(Ref(os.fsencode(ref))) or b"")
                return link.removeprefix(f"ref: {prefix}") if link.startswith(f"ref: {prefix}") else ""

            branch = target("HEAD", "refs/heads/")
            remotes = [os.fsdecode(one[1]) for one in config.sections() if one[0] == b"remote" and one[1:]]
            for remote in (setting("branch", branch, "remote"), "origin", *remotes):
                if url := setting("remote", remote, "url"):
                    upstream = setting("branch", branch, "merge").removeprefix("refs/heads/")
                    default = target(f"refs/remotes/{remote}/HEAD", f"refs/remotes/{remote}/")
                    # A clone of an empty repository has yet to learn which branch will be the bus.
                    undecided = branch == "master" and not repo.refs.read_ref(Ref(b"refs/heads/master"))
                    return Clone(url, "" if undecided else upstream or branch, default, remote)
            return Clone("", branch, "")
    except (NotGitRepository, UnsupportedExtension, UnsupportedVersion, ValueError) as error:
        raise LeatError(f"can't read the git repository {path}: {cause(error)}") from None
