"""Downloads that resume, and that appear under their name only when they are whole."""

from pathlib import Path

import requests
from filelock import FileLock
from tqdm import tqdm

from agt.pipeline.errors import UserError


def download(url: str, path: Path) -> Path:
    """Fetch `url` unless `path` exists. What a broken transfer leaves is used by the next."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock")):
        if not path.exists():
            partial = path.with_name(f"{path.name}.partial")
            try:
                _transfer(url, partial)
            except requests.RequestException as error:
                cause = error if isinstance(error, requests.HTTPError) else type(error).__name__
                raise UserError(f"{url} could not be downloaded ({cause}).") from None
            partial.replace(path)
    return path


def _transfer(url: str, partial: Path) -> None:
    # The last byte is asked for again, so that the range is never empty.
    start = max(partial.stat().st_size - 1, 0) if partial.exists() else 0
    headers = {"Range": f"bytes={start}-", "Accept-Encoding": "identity"}
    with requests.get(url, headers=headers, stream=True, timeout=60) as response:
        response.raise_for_status()
        if response.status_code != requests.codes.partial_content:
            start = 0
        size = start + int(response.headers.get("Content-Length", 0))
        bar = tqdm(desc=partial.stem, initial=start, total=size, unit="B", unit_scale=True)
        with partial.open("ab") as file, bar:
            file.truncate(start)
            for block in response.iter_content(1 << 16):
                bar.update(file.write(block))
    if partial.stat().st_size < size:
        raise requests.ConnectionError
