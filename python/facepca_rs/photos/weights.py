"""Where the default finder's weights come from. They are YuNet's (Wu, Peng and Yu, 2023; MIT licence)."""

import hashlib
import os
from pathlib import Path

from .._base.extras import needs_extra

REPOSITORY, FILE = "opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx"
SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"
VARIABLE = "FACEPCA_DETECTOR"


def default_weights(copy: str | None) -> bytes:
    """From the user's copy, or else from the Hugging Face hub, which keeps them in its cache."""
    path = Path(copy).expanduser() if copy else _from_hub()
    path = path / FILE if path.is_dir() else path
    if not path.is_file():
        raise FileNotFoundError(f"{VARIABLE} is set to {copy}, where there is no {FILE}")
    with path.open("rb") as file:
        # The weights take 233 KB, so a far larger file need not be read to be refused.
        content = file.read(1 << 20)
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise ValueError(f"{path}: this is not {FILE}, or it is damaged: its SHA-256 is not {SHA256}. Get it again")
    return content


def configured_copy() -> str | None:
    return os.environ.get(VARIABLE)


def _from_hub() -> Path:
    with needs_extra("photos", "Fetching the face finder"):
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # The cache first, so that no run after the first touches the network.
    if isinstance(cached := try_to_load_from_cache(REPOSITORY, FILE), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(REPOSITORY, FILE))
    except Exception as error:  # The hub's client raises its own errors and those of its HTTP library.
        raise OSError(
            f"cannot fetch the face finder's weights ({type(error).__name__}). Download "
            f"https://huggingface.co/{REPOSITORY}/resolve/main/{FILE} and set {VARIABLE} to the file's path"
        ) from error
