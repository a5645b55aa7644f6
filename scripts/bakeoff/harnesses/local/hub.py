"""One commit of a model repository on the Hugging Face hub."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import HfApi, constants, errors, hf_hub_download
from huggingface_hub.utils.tqdm import tqdm

from bakeoff.errors import UserError
from bakeoff.harnesses.api.connections import check_environment
from bakeoff.harnesses.local.cache import Say

_QUIET_BELOW_BYTES = 10_000_000
_SECONDS_BETWEEN_LINES = 3


class Snapshot:
    """The files of one revision of a model on the hub."""

    def __init__(self, repository: str, revision: str | None) -> None:
        check_environment()
        with _explained(repository):
            info = HfApi().model_info(repository, revision=revision, timeout=60)
        self.repository: str = info.id
        self.commit = str(info.sha)
        self.files = sorted(sibling.rfilename for sibling in info.siblings or ())

    def download(self, name: str, folder: Path, say: Say) -> Path:
        with _explained(self.repository):
            bar = _progress_lines(name, say)
            return Path(hf_hub_download(self.repository, name, revision=self.commit, local_dir=folder, tqdm_class=bar))


def _progress_lines(name: str, say: Say) -> Any:
    """Whole lines in place of a bar, so that they read as well in a log as above the pipeline's own bar."""

    class Lines(tqdm):
        """A progress bar that reports by lines of text."""

        said_at = -float("inf")
        said_tenths = -1

        def __init__(self, **options: Any) -> None:
            options |= {"leave": False, "disable": False, "position": 0}
            super().__init__(**options)  # type: ignore[no-untyped-call]

        def display(self, *_: Any, **__: Any) -> None:
            if (self.total or 0) < _QUIET_BELOW_BYTES:
                return
            tenths, moment = 10 * self.n // self.total, time.monotonic()
            if tenths > self.said_tenths and moment - self.said_at >= _SECONDS_BETWEEN_LINES:
                self.said_tenths, self.said_at = tenths, moment
                say(f"downloading {name}: {self.n / 1e6:,.0f} of {self.total / 1e6:,.0f} MB")

        def update_transfer(self, *_: Any, **__: Any) -> None:
            """Without these two, the hub's client opens a second bar for the bytes on the wire."""

        set_transfer_postfix_str = update_transfer

    return Lines


@contextmanager
def _explained(repository: str) -> Iterator[None]:
    try:
        yield
    except errors.GatedRepoError as error:
        page = f"{constants.ENDPOINT}/{repository}"
        raise UserError(f"{repository} is gated. Accept its terms at {page} and set HF_TOKEN.") from error
    except errors.RevisionNotFoundError as error:
        raise UserError(f"{repository} has no such revision. Set `revision:` to a commit, tag or branch.") from error
    except errors.RepositoryNotFoundError as error:
        raise UserError(
            f"the hub has no repository {repository}. Check its spelling; if it is private, set HF_TOKEN."
        ) from error
    except (httpx2.HTTPError, errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled) as error:
        next_step = "Unset HF_HUB_OFFLINE" if os.environ.get("HF_HUB_OFFLINE") else "Check the network and run again"
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise UserError(
            f"cannot download {repository} from {constants.ENDPOINT}: {cause}. "
            f"{next_step}, or set `model:` to a GGUF file on this machine."
        ) from error
