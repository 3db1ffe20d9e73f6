"""Asking the Hugging Face hub what a repository holds. Imported only to fetch something from there."""

import os
from dataclasses import dataclass
from http import HTTPStatus
from typing import Literal

import httpx2
from huggingface_hub import HfApi, RepoFile, constants, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, OfflineModeIsEnabled

from talkbooth.inference.base.errors import ModelError

# The client reads this at each request, so it holds even if an engine imported the client first.
constants.HF_HUB_DISABLE_TELEMETRY = True

TIMEOUT_S = 30
OFFLINE = "HF_HUB_OFFLINE is set, which forbids downloads. Unset it and try again."


class NotOnHubError(ModelError):
    """The hub answered, and does not offer this."""


@dataclass(frozen=True)
class RemoteFile:
    """The hub gives a SHA-256 for a large file, and only git's own hash for a small one."""

    path: str
    url: str
    size: int
    sha256: str | None
    git_hash: str


@dataclass(frozen=True)
class Snapshot:
    revision: str
    licence: str | None
    files: dict[str, RemoteFile]


def snapshot(repo: str, revision: str | None, kind: Literal["model", "dataset"] = "model") -> Snapshot:
    """The repository's files at one commit: the one named, or else the newest."""
    api = HfApi(endpoint=os.environ.get("HF_ENDPOINT", "").rstrip("/") or None)
    try:
        info = (api.model_info if kind == "model" else api.dataset_info)(
            repo, revision=revision, timeout=TIMEOUT_S
        )
        if not info.sha:
            raise ModelError(f"The hub names no commit for {repo}.")
        tree = list(api.list_repo_tree(repo, revision=info.sha, recursive=True, repo_type=kind))
    except OfflineModeIsEnabled as error:
        raise ModelError(OFFLINE) from error
    except HFValidationError as error:
        raise ModelError(f"{repo} is not a valid hub id.") from error
    except HfHubHTTPError as error:
        what = f"{repo} at revision {revision}" if revision else repo
        raise refusal(what, error.response.status_code) from error
    except httpx2.HTTPError as error:
        raise ModelError(
            f"{api.endpoint} cannot be reached ({error}). Check the connection, or add the {kind} from disk."
        ) from error
    except (ValueError, KeyError, TypeError) as error:
        raise ModelError(
            f"{api.endpoint} did not answer as a model hub does. Does this network ask you to sign in?"
        ) from error
    files = {
        file.path: RemoteFile(
            path=file.path,
            url=hf_hub_url(repo, file.path, repo_type=kind, revision=info.sha, endpoint=api.endpoint),
            size=file.size,
            sha256=file.lfs.sha256 if file.lfs else None,
            git_hash=file.blob_id,
        )
        for file in tree
        if isinstance(file, RepoFile)
    }
    licences = [tag.removeprefix("license:") for tag in info.tags or () if tag.startswith("license:")]
    return Snapshot(info.sha, ", ".join(licences) or None, files)


def refusal(what: str, status: int) -> ModelError:
    if status == HTTPStatus.NOT_FOUND:
        return NotOnHubError(f"The hub has no {what}. Check the spelling.")
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return NotOnHubError(
            f"The hub refuses {what} (HTTP {status}): it is misspelt, private, gated or blocked on this "
            "network. For a gated model, accept its terms on huggingface.co and set HF_TOKEN."
        )
    return ModelError(f"The hub answered HTTP {status} for {what}. Try again later.")
