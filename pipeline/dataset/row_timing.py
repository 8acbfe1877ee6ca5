"""Where in time the rows of imported features lie."""

from contextlib import suppress

from agt.pipeline.dataset.videos import Video
from agt.pipeline.errors import UserError
from agt.pipeline.settings.features import Imported


def row_span(video: Video, timing: Imported) -> tuple[float, float] | None:
    """The rows' stride and window in seconds, or None if they tile the video."""
    in_frames = timing.unit == "frames"
    if video.duration is None or (in_frames and not (timing.fps or video.fps)):
        with suppress(UserError):  # the features can be used without their video
            video.complete_from_header()
    if timing.stride is None or timing.window is None:
        if video.duration is None:
            raise UserError(
                "its duration is unknown. Give it in videos.csv, or set imported.stride and "
                "imported.window"
            )
        return None
    if not (rate := (timing.fps or video.fps) if in_frames else 1):
        raise UserError("its frame rate is unknown. Give an fps column in videos.csv")
    return timing.stride / rate, timing.window / rate
