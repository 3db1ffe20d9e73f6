"""Downloads that continue where they stopped, in this run or a later one.

The hub client's own downloader starts over in each process, so only its session and headers are used.
"""

import hashlib
import time
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path, PurePosixPath

import httpx2
from huggingface_hub import constants, get_session
from huggingface_hub.errors import OfflineModeIsEnabled
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.store.disk import blocks
from talkbooth.inference.store.hub import OFFLINE, TIMEOUT_S, RemoteFile, refusal
from talkbooth.inference.store.sizes import size_in_words

PAUSES_S: tuple[float, ...] = (0.5, 2, 5, 10)
"""The waits between attempts that gain nothing. An attempt that gets further starts the count again."""


def place(file: RemoteFile, folder: Path) -> Path:
    """Where the download lies. The path follows the content, so two versions are never spliced."""
    key = hashlib.sha256((file.sha256 or file.git_hash).encode()).hexdigest()[:12]
    return folder / key / PurePosixPath(file.path).name


def received(file: RemoteFile, folder: Path) -> int:
    target = place(file, folder)
    return target.stat().st_size if target.exists() else 0


def download(file: RemoteFile, folder: Path, advance: Callable[[int], None]) -> str:
    """Complete the file and return its SHA-256. `advance` is told each change in the file's size."""
    target = place(file, folder)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.touch()
    # What an earlier run left may be spoilt, by a power cut for one, so that earns a second try.
    for _ in range(2 if received(file, folder) else 1):
        _complete(file, target, advance)
        if sha256 := _checked(file, target):
            return sha256
        advance(-target.stat().st_size)
        target.write_bytes(b"")
    raise ModelError(
        f"{file.path} does not match its checksum, so the download was discarded. "
        "Try again; if it happens twice, something between you and the hub is changing the file."
    )


def small_file(address: str, folder: Path) -> Path | None:
    """From outside the hub, so without its token. None if it cannot be had."""
    try:
        content = httpx2.get(address, timeout=TIMEOUT_S, follow_redirects=True).raise_for_status().content
    except httpx2.HTTPError:
        return None
    folder.mkdir(parents=True, exist_ok=True)
    (target := folder / PurePosixPath(address).name).write_bytes(content)
    return target


def _complete(file: RemoteFile, target: Path, advance: Callable[[int], None]) -> None:
    failures = 0
    furthest = target.stat().st_size
    while target.stat().st_size < file.size:
        cause = "the file ended early"
        try:
            _request_rest(file, target, advance)
        except OfflineModeIsEnabled as error:
            raise ModelError(OFFLINE) from error
        except httpx2.HTTPStatusError as error:
            status = error.response.status_code
            if status < HTTPStatus.INTERNAL_SERVER_ERROR and status != HTTPStatus.TOO_MANY_REQUESTS:
                raise refusal(file.path, status) from error
            cause = f"HTTP {status}"
        except httpx2.HTTPError as error:
            cause = str(error) or type(error).__name__
        if (size := target.stat().st_size) > furthest:
            furthest, failures = size, 0
        elif failures < len(PAUSES_S):
            time.sleep(PAUSES_S[failures])
            failures += 1
        else:
            raise ModelError(
                f"The download of {file.path} stopped at {size_in_words(size)} of "
                f"{size_in_words(file.size)} ({cause}). Run the same command again to continue from there."
            )


def _request_rest(file: RemoteFile, target: Path, advance: Callable[[int], None]) -> None:
    start = target.stat().st_size
    headers = {**build_hf_headers(), "Accept-Encoding": "identity"}
    if start:
        headers["Range"] = f"bytes={start}-"
    timeout = max(TIMEOUT_S, constants.HF_HUB_DOWNLOAD_TIMEOUT)
    with get_session().stream("GET", file.url, headers=headers, timeout=timeout) as response:
        response.raise_for_status()
        resumed = response.status_code == HTTPStatus.PARTIAL_CONTENT
        with target.open("ab" if resumed else "wb") as output:
            if not resumed:
                advance(-start)
            for block in response.iter_bytes():
                output.write(block)
                advance(len(block))
                if output.tell() > file.size:
                    break


def _checked(file: RemoteFile, target: Path) -> str | None:
    sha256 = hashlib.sha256()
    git_hash = hashlib.sha1(b"blob %d\0" % file.size, usedforsecurity=False)
    for block in blocks(target):
        sha256.update(block)
        if not file.sha256:
            git_hash.update(block)
    matches = sha256.hexdigest() == file.sha256 if file.sha256 else git_hash.hexdigest() == file.git_hash
    return sha256.hexdigest() if matches else None
