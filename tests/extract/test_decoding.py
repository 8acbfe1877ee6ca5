import json
from dataclasses import replace
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from making import drifting, write_video

from agt import UserError
from agt.extract.chunks import row_count, sections
from agt.extract.video.flow import optical_flow
from agt.extract.video.sampling import sampled
from agt.pipeline.features.recipe import feature_recipes
from agt.pipeline.media.containers import VideoFile, read_header
from agt.pipeline.media.crops import Crop
from agt.pipeline.settings.features import Features

RECIPE = feature_recipes(Features(size=64, fps=10))[0]
GREYS = [np.full((32, 48, 3), 20 + 5 * index, np.uint8) for index in range(40)]


def sample(path, stated=None, crop=None, **changes):
    with sampled(VideoFile("v", path, stated, crop), replace(RECIPE, **changes)) as sampler:
        return np.stack([one.picture for one in sampler]), sampler.duration


def frame_numbers(pictures):
    return np.rint((pictures.mean((1, 2, 3)) - 20) / 5).astype(int).tolist()


def test_awkward_videos(shared):
    folder = shared / "awkward-videos"
    for name, answer in json.loads((folder / "answers.json").read_text()).items():
        if not answer["ok"]:
            with pytest.raises(UserError):
                sample(folder / name)
            continue
        pictures, duration = sample(folder / name, fps=100)
        middles = pictures[:, 24:48, 24:48].mean((1, 2))
        assert duration == pytest.approx(answer["duration"], abs=0.01), name
        assert (middles.min(1) > 200).argmax() / 100 == pytest.approx(answer["flash"]), name
        assert middles[0] == pytest.approx(answer["rgb"], abs=10 if "hdr" in name else 3), name
        corners = pictures[0, [3, 3, -4, -4], [3, -4, 3, -4]].astype(int)
        blue = abs(corners - (29 if "grey" in name else [0, 0, 255])).max(1) < 40
        assert blue.tolist() == [True, False, False, False], name


@pytest.mark.parametrize("ending", ["mp4", "mkv", "ts", "avi", "h264", "mov", "flv"])
def test_every_container_gives_the_frame_on_screen(tmp_path, ending):
    pictures, duration = sample(write_video(tmp_path / f"a:b.{ending}", GREYS), fps=2.5)
    assert frame_numbers(pictures) == list(range(0, 40, 4))
    assert duration == pytest.approx(4)


def test_sampling_follows_timestamps_not_frame_numbers(tmp_path):
    path = write_video(tmp_path / "v.mkv", GREYS[:6], times=[0, 50, 100, 150, 1000, 1100])
    assert frame_numbers(sample(path, fps=4)[0]) == [0, 3, 3, 3, 4]


def test_frame_step_uses_the_videos_own_rate(tmp_path):
    pictures, _ = sample(write_video(tmp_path / "v.mp4", GREYS, fps=24), fps=None, frame_step=4)
    assert frame_numbers(pictures) == list(range(0, 40, 4))


@pytest.mark.parametrize("second_starts", [0, 500_000])
def test_joined_transport_streams_run_on_even_at_another_size(tmp_path, second_starts):
    larger = [np.resize(picture, (64, 64, 3)) for picture in GREYS[20:]]
    times = [second_starts + 100 * index for index in range(20)]
    parts = (
        write_video(tmp_path / "a.ts", GREYS[:20]),
        write_video(tmp_path / "b.ts", larger, times=times),
    )
    (tmp_path / "both.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    pictures, duration = sample(tmp_path / "both.ts", fps=2)
    assert frame_numbers(pictures) == list(range(0, 40, 5))
    assert duration == pytest.approx(4)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_all_eight_orientations(tmp_path, quarters, mirrored):
    stored = drifting(1, 64)[0]
    path = write_video(
        tmp_path / "v.mp4",
        [stored] * 3,
        prepare=lambda stream: stream.set_display_rotation(90 * quarters, hflip=mirrored),
    )
    shown = np.rot90(stored, quarters)[:, :: -1 if mirrored else 1]
    assert np.abs(sample(path)[0][0].astype(int) - shown).mean() < 12


def test_a_crop_takes_account_of_the_pixel_aspect(tmp_path):
    picture = np.zeros((64, 64, 3), np.uint8)
    picture[16:48, 24:40] = 255  # a square, once the pixels are twice as wide

    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    white = (
        sample(write_video(tmp_path / "v.mp4", [picture], prepare=widen), fit="crop")[0][0] > 128
    )
    assert white[32, :, 0].sum() == pytest.approx(white[:, 32, 0].sum(), abs=1)


@pytest.mark.parametrize("ending", ["mkv", "avi", "mp4", "flv"])
def test_a_truncated_file_is_refused(tmp_path, ending):
    noise = list(np.random.default_rng(0).integers(0, 256, (60, 64, 64, 3), np.uint8))
    flags = {"movflags": "faststart"} if ending == "mp4" else {}
    path = write_video(tmp_path / f"v.{ending}", noise, **flags)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * 0.7)])
    with pytest.raises(UserError, match="truncated"):
        sample(path)


@pytest.mark.parametrize("method", ["dis", "tvl1"])
@pytest.mark.parametrize("size", [56, 112])
def test_flow_is_in_224ths_of_the_frame(method, size):
    field = optical_flow(*drifting(2, size), method)
    assert np.median(field, (0, 1)) == pytest.approx([2 * 224 / size, 0], abs=0.4)


@given(st.integers(1, 90), st.integers(1, 7), st.sampled_from([range(8), range(-19, 25)]))
def test_sections_give_every_row_its_frames(count, rows, context):
    seen = []
    for section in sections(range(count), context, rows):
        starts = range(0, len(section) - len(context) + 1, 4)
        seen += [section[start : start + len(context)] for start in starts]
    total = row_count(count)
    assert seen == [
        [min(max(4 * row + at, 0), count - 1) for at in context] for row in range(total)
    ]
    assert 4 * (total - 1) + 8 >= count  # the last frame is covered
    assert total == 1 or 4 * (total - 2) + 8 < count  # and no row is spare


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("ending", ["mp4", "mkv"])
def test_leaving_frames_undecoded_changes_no_sample(tmp_path, ending, threads):
    times = np.random.default_rng(0).choice([8, 17, 17, 60], 300).cumsum().tolist()
    path = write_video(tmp_path / f"v.{ending}", drifting(300, 192), fps=60, times=times)
    with sampled(VideoFile("v", path), RECIPE, threads) as sampler:
        assert len(list(sampler.decoder)) < 290
    with sampled(VideoFile("v", path), RECIPE) as sampler:
        sampler.decoder.wanted = lambda start, end: True
        everything = np.stack([one.picture for one in sampler])
    with sampled(VideoFile("v", path), RECIPE, threads) as sampler:
        np.testing.assert_array_equal([one.picture for one in sampler], everything)


def test_a_hole_in_the_middle_is_refused(tmp_path):
    noise = list(np.random.default_rng(0).integers(0, 256, (100, 64, 64, 3), np.uint8))
    path = write_video(tmp_path / "v.mkv", noise, codec="mpeg4", cluster_time_limit="500")
    content = bytearray(path.read_bytes())
    quarter = len(content) // 4
    content[quarter : 3 * quarter] = bytes(2 * quarter)
    path.write_bytes(content)
    with pytest.raises(UserError, match="damaged"):
        sample(path)


def write_with_sound(path, shown, picture_id=256):
    """Twenty seconds of sound, with pictures in the seconds `shown`."""
    with av.open(str(path), "w") as container:
        video = container.add_stream("mpeg2video", 25, width=48, height=32)
        audio = container.add_stream("mp2", 32000, layout="mono")
        video.id, audio.id = picture_id, 400
        for second in range(20):
            sound = av.AudioFrame.from_ndarray(np.zeros((1, 32000), np.int16), "s16", "mono")
            sound.sample_rate, sound.pts = 32000, second * 32000
            container.mux(audio.encode(sound))
            for index in range(25) if second in shown else ():
                frame = av.VideoFrame.from_ndarray(GREYS[second], "rgb24")
                frame.pts = second * 25 + index
                container.mux(video.encode(frame))
        container.mux(video.encode() + audio.encode())


@pytest.mark.parametrize("last", [19, 2])
def test_sound_may_go_on_through_a_gap_in_the_picture_or_past_its_end(tmp_path, last):
    write_with_sound(tmp_path / "v.ts", (0, last))
    assert sample(tmp_path / "v.ts")[1] == pytest.approx(last + 1, abs=0.1)


def test_one_damaged_frame_in_an_old_codec_is_passed_over(tmp_path):
    path = write_video(tmp_path / "v.avi", drifting(40), codec="msmpeg4")
    with av.open(str(path)) as container:
        at = list(container.demux())[20].pos
    content = path.read_bytes()
    path.write_bytes(content[:at] + bytes(16) + content[at + 16 :])
    assert len(sample(path)[0]) == 40


def test_a_truncated_wmv_is_refused(tmp_path):
    noise = list(np.random.default_rng(0).integers(0, 256, (100, 64, 64, 3), np.uint8))
    path = write_video(tmp_path / "v.wmv", noise, codec="wmv2")
    assert len(sample(path)[0]) == 100
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UserError, match="truncated"):
        sample(path)


def test_recordings_joined_with_the_picture_on_another_stream_are_refused(tmp_path):
    for number in (256, 300):
        write_with_sound(tmp_path / f"{number}.ts", range(20), picture_id=number)
    (tmp_path / "v.ts").write_bytes(b"".join(p.read_bytes() for p in sorted(tmp_path.iterdir())))
    with pytest.raises(UserError, match="another recording"):
        sample(tmp_path / "v.ts")


def test_unusual_colour_matrices_are_read_or_named(tmp_path):
    def tagged(matrix):
        def prepare(stream):
            stream.codec_context.colorspace = matrix

        return write_video(tmp_path / f"{matrix}.mkv", GREYS, prepare=prepare)

    assert frame_numbers(sample(tagged(10))[0]) == list(range(40))
    with pytest.raises(UserError, match="YCgCo"):
        sample(tagged(8))


@pytest.mark.parametrize("name", ["v.mp4", "v.MOV", "v.mkv", "v.avi"])
def test_the_header_gives_the_length_and_rate(tmp_path, name):
    header = read_header(write_video(tmp_path / name, drifting(50), fps=20))
    assert (header.duration, header.fps) == pytest.approx((2.5, 20))


def without_timing(path):
    """Raw H.264 that stores a clock's tick in place of a rate, as small cameras write it."""

    def prepare(stream):
        stream.codec_context.options = {"x264-params": "fps=1000000"}

    return write_video(path, GREYS, fps=1_000_000, prepare=prepare)


def frame_folder(path, names="img_{}.png"):
    path.mkdir()
    for number, picture in enumerate(GREYS, 1):
        cv2.imwrite(str(path / names.format(number)), picture)
    return path


def mjpeg(path):
    path.write_bytes(b"".join(cv2.imencode(".jpg", picture)[1].tobytes() for picture in GREYS))
    return path


@pytest.mark.parametrize(
    ("name", "make"), [("v.h264", without_timing), ("v.mjpeg", mjpeg), ("100%d", frame_folder)]
)
def test_frames_without_times_take_the_stated_rate_or_ask_for_it(tmp_path, name, make):
    path = make(tmp_path / name)
    pictures, duration = sample(path, stated=8, fps=2)
    assert (frame_numbers(pictures), duration) == (list(range(0, 40, 4)), 5)
    assert read_header(path).at(8)[:2] == (5, 8)
    for read in (sample, lambda path: read_header(path).at(None)):
        with pytest.raises(UserError, match="stores no frame rate"):
            read(path)


def test_a_stated_rate_wins_over_a_raw_streams_own_but_not_over_real_times(tmp_path):
    assert sample(write_video(tmp_path / "v.h264", GREYS), stated=20)[1] == pytest.approx(2)
    assert sample(write_video(tmp_path / "v.mp4", GREYS), stated=20)[1] == pytest.approx(4)


def test_a_folder_with_missing_or_mixed_frames_is_refused(tmp_path):
    folder = frame_folder(tmp_path / "v")
    (folder / "img_7.png").rename(folder / "flow_x_7.png")
    with pytest.raises(UserError, match=r"missing after img_6\.png"):
        sample(folder, stated=8)
    (folder / "flow_x_7.png").rename(folder / "depth_7.png")
    with pytest.raises(UserError, match="one series"):
        sample(folder, stated=8)


@pytest.mark.parametrize(
    ("name", "cause"), [("v.seq", "Norpix"), ("v.npy", "features, not video"), ("v.txt", "video")]
)
def test_what_is_not_video_is_never_decoded_as_one(tmp_path, name, cause):
    (tmp_path / name).write_bytes(b"a line of text\n" * 999)
    with pytest.raises(UserError, match=cause):
        sample(tmp_path / name, stated=25)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_a_crop_is_in_pixels_as_they_are_shown(tmp_path, quarters, mirrored):
    stored = drifting(1, 128)[0][:96]
    path = write_video(
        tmp_path / "v.mp4",
        [stored] * 3,
        prepare=lambda stream: stream.set_display_rotation(90 * quarters, hflip=mirrored),
    )
    shown = np.rot90(stored, quarters)[:, :: -1 if mirrored else 1]
    picture = sample(path, crop=Crop(6, 20, 64, 64))[0][0]
    assert np.abs(picture.astype(int) - shown[20:84, 6:70]).mean() < 6
    with pytest.raises(UserError, match=f"not inside its {shown.shape[1]} x {shown.shape[0]}"):
        sample(path, crop=Crop(70, 0, 64, 64))
