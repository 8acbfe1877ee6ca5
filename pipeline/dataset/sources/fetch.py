"""Fetching THUMOS14: the labels, and the videos that have them."""

import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

import stream_unzip

from agt.pipeline.dataset.readers.benchmarks import read_thumos
from agt.pipeline.downloads import download
from agt.pipeline.errors import UserError, listing
from agt.pipeline.files import atomic_write
from agt.pipeline.problems import Problems
from agt.pipeline.progress import progress

LABELS = "https://www.crcv.ucf.edu/THUMOS14"
VIDEOS = "https://storage.googleapis.com/thumos14_files"
ARCHIVES = {
    "validation": (
        f"{LABELS}/Validation_set/TH14_Temporal_annotations_validation.zip",
        f"{VIDEOS}/TH14_validation_set_mp4.zip",
    ),
    "test": (
        f"{LABELS}/test_set/TH14_Temporal_annotations_test.zip",
        f"{VIDEOS}/TH14_Test_set_mp4.zip",
    ),
}


def fetch_thumos14(folder: Path, password: str, mirror: str | None = None) -> int:
    """Fill the dataset folder, carrying on from any earlier try. Return the number of videos."""

    def archive(url: str) -> Path:
        name = url.rpartition("/")[2]
        try:
            source = f"{mirror.rstrip('/')}/{name}" if mirror else url
            return download(source, folder / "downloads" / name)
        except UserError as error:
            every = "\n".join(f"  {one}" for pair in ARCHIVES.values() for one in pair)
            raise UserError(
                f"{error} The same command carries on. Or download these some other way, put them "
                f"in {folder / 'downloads'} under the same names, and run it again:\n{every}"
            ) from None

    count = 0
    for part, (labels, videos) in ARCHIVES.items():
        text_files = folder / "annotations" / part
        unpack(archive(labels), text_files, lambda name: name.endswith(".txt"), password)
        names = {f"{video}.mp4" for video in _labelled(text_files)}
        if missing := {name for name in names if not (folder / "videos" / name).exists()}:
            unpack(archive(videos), folder / "videos", missing.__contains__, password)
        if missing := {name for name in names if not (folder / "videos" / name).exists()}:
            raise UserError(f"{videos} lacks the labelled videos {listing(sorted(missing))}.")
        count += len(names)
    return count


def _labelled(folder: Path) -> set[str]:
    """Every video that the labels name, even if only as ambiguous."""
    return {label.video for label in read_thumos(folder, Problems(), every_video=True).labels}


def unpack(archive: Path, folder: Path, wanted: Callable[[str], bool], password: str) -> None:
    """Members keep only their own file name, so none can land outside the folder."""
    try:
        with zipfile.ZipFile(archive) as index:
            named = {PurePosixPath(m.filename.replace("\\", "/")).name: m for m in index.infolist()}
        chosen = {name: m for name, m in named.items() if wanted(name) and name[0] != "."}
        with progress(archive.name, len(chosen), "files") as bar:
            for name, member in chosen.items():
                if not (folder / name).exists():
                    with atomic_write(folder / name) as partial, partial.open("wb") as file:
                        file.writelines(_content(archive, member, password))
                bar.update()
    except stream_unzip.IncorrectPasswordError:
        raise UserError(f"The password does not open {archive.name}.") from None
    except zipfile.BadZipFile, stream_unzip.UnzipError:
        raise UserError(
            f"{archive} fails its own checks. If the password is right, delete it and fetch again."
        ) from None


def _content(archive: Path, member: zipfile.ZipInfo, password: str) -> Iterator[bytes]:
    """Checked against its size and CRC. Python's own zipfile would take hours to decrypt it."""
    with archive.open("rb") as file:
        file.seek(member.header_offset)
        blocks = iter(lambda: file.read(1 << 16), b"")
        members = stream_unzip.stream_unzip(blocks, password.encode())
        yield from next(members)[2]
