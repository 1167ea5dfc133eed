"""Finds a built-in model's files, and downloads them if need be. Runs only in child processes.

As a program, it prints the window of a model that is already on this machine.
"""

import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..replies import ProviderError

_FILES: dict[str, Any] = {
    "allow_patterns": ["*.json", "*.safetensors", "*.txt", "*.jinja"],
    "ignore_patterns": ["*/*"],  # subfolders hold the same weights in other formats
}
_NEEDS = "a chat model with config.json, tokenizer.json and .safetensors weights"


def find(model: str) -> Path | None:
    """The model's folder, if all of it is here. Contacts nothing."""
    folder = Path(model).expanduser()
    if folder.is_dir() or model.startswith((".", "/", "~")):
        if not _complete(folder):
            raise ProviderError(f"{folder} is not a model's folder. Name one that holds {_NEEDS}.")
        return folder.resolve()
    with suppress(OSError, ValueError):
        folder = _snapshot(model, local_files_only=True)
        if _complete(folder):
            return folder
    return None


def download(model: str, report: Callable[[str], None]) -> Path:
    report(f"Downloading {model}")
    try:
        folder = _snapshot(model, tqdm_class=_progress_bar(model, report))
    except Exception as error:  # the hub, its HTTP client and its Rust downloader share no base
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise ProviderError(
            f"Cannot download {model}: {cause}. "
            "Check its name, the connection and the free disk space; a gated model needs HF_TOKEN."
        ) from None
    if not _complete(folder):
        raise ProviderError(f"{model} cannot run here. Choose {_NEEDS}.")
    return folder


def _snapshot(model: str, **options: Any) -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read when the library is imported
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(model, **_FILES, **options))


def _complete(folder: Path) -> bool:
    index, weights = folder / "model.safetensors.index.json", {"model.safetensors"}
    if index.is_file():
        weights = set(json.loads(index.read_bytes())["weight_map"].values())
    return all((folder / name).is_file() for name in {"config.json", "tokenizer.json", *weights})


def _progress_bar(model: str, report: Callable[[str], None]) -> type:
    from tqdm import tqdm  # type: ignore[import-untyped]

    class Progress(tqdm):  # type: ignore[misc]
        # The hub keeps several bars for the same bytes, and the furthest one is shown.
        furthest = 0

        def display(self, *_: Any, **__: Any) -> None:
            if self.unit == "B" and self.total and self.n > Progress.furthest:
                Progress.furthest = self.n
                report(f"Downloading {model}: {self.n / 1e6:,.0f} of {self.total / 1e6:,.0f} MB")

    return Progress


if __name__ == "__main__" and (found := find(sys.argv[1])):
    print(int(json.loads((found / "config.json").read_bytes())["max_position_embeddings"]))
