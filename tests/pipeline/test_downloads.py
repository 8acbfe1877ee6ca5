import io
import os
import subprocess
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from agt import UserError
from agt.extract.backbones import weights
from agt.pipeline.dataset.sources.fetch import fetch_thumos14, unpack
from agt.pipeline.downloads import download
from agt.pipeline.features.recipe import feature_recipes
from agt.pipeline.settings.features import Features

# Made with `zip -P secret`: it holds video_test_1.mp4, whose content is "locked".
LOCKED = bytes.fromhex(
    "504b03040a0009000000c761225e91c8d2ea120000000600000010000000766964656f5f746573745f312e6d"
    "703460de5ce247809bfb7282538506b1a7ed9922504b070891c8d2ea1200000006000000504b01021e030a00"
    "09000000c761225e91c8d2ea1200000006000000100000000000000001000000a48100000000766964656f5f"
    "746573745f312e6d7034504b050600000000010001003e000000500000000000"
)


class Files(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        content = server.files.get(self.path[1:])
        if content is None:
            return self.send_error(404)
        start = int(self.headers["Range"][6:-1]) if server.ranges else 0
        server.starts.append(start)
        self.send_response(206 if server.ranges else 200)
        self.send_header("Content-Length", len(content) - start)
        self.end_headers()
        self.wfile.write(content[start:][: server.cut_after])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Files) as local:
        local.files, local.starts, local.ranges, local.cut_after = {}, [], True, None
        local.url = f"http://127.0.0.1:{local.server_port}"
        threading.Thread(target=local.serve_forever, args=(0.01,)).start()
        yield local
        local.shutdown()


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_download_is_not_taken_for_whole_and_resumes(server, tmp_path, ranges):
    server.files["big"], server.cut_after, server.ranges = bytes(range(256)) * 2000, 300_000, ranges
    with pytest.raises(UserError, match="could not be downloaded"):
        download(f"{server.url}/big", tmp_path / "big")
    assert not (tmp_path / "big").exists()
    server.cut_after = None
    for _ in range(2):
        assert download(f"{server.url}/big", tmp_path / "big").read_bytes() == server.files["big"]
    assert len(server.starts) == 2
    assert (server.starts[1] > 200_000) == ranges


def test_kinetics_weights_come_once_or_the_message_says_what_to_do(server, monkeypatch, tmp_path):
    monkeypatch.setenv("AGT_CACHE", str(tmp_path))
    recipe, url = feature_recipes(Features())[0], f"{server.url}/I3D.pyth"
    with pytest.raises(UserError, match=r"put it at .*I3D\.pyth or set features\.weights"):
        weights.kinetics_file(recipe, url)
    server.files["I3D.pyth"] = b"weights"
    assert [weights.kinetics_file(recipe, url).read_bytes() for _ in range(2)] == [b"weights"] * 2
    assert len(server.starts) == 1


def test_fetch_unpacks_only_labelled_videos_with_the_users_password(server, tmp_path):
    server.files |= {
        "TH14_Temporal_annotations_validation.zip": zipped(
            {"a/Diving_val.txt": "video_validation_1 1 2\n"}
        ),
        "TH14_Temporal_annotations_test.zip": zipped(
            {"b/Ambiguous_test.txt": "video_test_1 1 2\n"}
        ),
        "TH14_validation_set_mp4.zip": zipped(
            {f"v/video_validation_{n}.mp4": f"{n}" for n in (1, 2)}
        ),
        "TH14_Test_set_mp4.zip": LOCKED,
    }
    with pytest.raises(UserError, match="password"):
        fetch_thumos14(tmp_path, "wrong", server.url)
    assert fetch_thumos14(tmp_path, "secret", server.url) == 2
    videos = {path.name: path.read_text() for path in (tmp_path / "videos").iterdir()}
    assert videos == {"video_validation_1.mp4": "1", "video_test_1.mp4": "locked"}
    assert len(server.starts) == 4


def test_an_archive_cannot_write_outside_its_folder(tmp_path):
    names = ["../up.txt", f"{tmp_path}/root.txt", "..\\back.txt", "a/.."]
    (tmp_path / "a.zip").write_bytes(zipped(dict.fromkeys(names, "x")))
    unpack(tmp_path / "a.zip", tmp_path / "in/side", lambda name: True, "")
    written = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*.txt")}
    assert written == {"in/side/up.txt", "in/side/root.txt", "in/side/back.txt"}


def test_a_damaged_archive_leaves_no_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("v.mp4", "content")
    (tmp_path / "a.zip").write_bytes(
        (tmp_path / "a.zip").read_bytes().replace(b"content", b"CONTENT")
    )
    with pytest.raises(UserError, match="fails its own checks"):
        unpack(tmp_path / "a.zip", tmp_path / "out", lambda name: True, "")
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize("fault", ["refused", "dropped"])
def test_a_failed_download_from_hugging_face_gets_a_plain_message(tmp_path, fault):
    class Dropping(Files):
        def do_HEAD(self):
            self.send_response(200)
            for header in {"X-Repo-Commit": "0" * 40, "ETag": "1", "Content-Length": 99}.items():
                self.send_header(*header)
            self.end_headers()

        do_GET = do_HEAD  # 99 bytes are promised, and none is sent

    code = (
        "import time; time.sleep = lambda seconds: None\n"
        "from agt import UserError; from agt.extract.backbones.weights import hub_file\n"
        "try: hub_file('some/model', 'weights', '')\n"
        "except UserError as error: print(error)"
    )
    with HTTPServer(("127.0.0.1", 0), Dropping) as local:
        threading.Thread(target=local.serve_forever, args=(0.01,)).start()
        if fault == "refused":
            local.shutdown()
            local.server_close()
        where = {"HF_ENDPOINT": f"http://127.0.0.1:{local.server_port}", "HF_HOME": str(tmp_path)}
        where |= dict.fromkeys(["HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"], "1500000000")
        try:
            said = subprocess.check_output([sys.executable, "-Pc", code], env=os.environ | where)
        finally:
            local.shutdown()
    assert said.startswith(b"some/model could not be downloaded from Hugging Face (")
    assert b"OverflowError" not in said  # the server's fault is named, however long one would wait


def test_a_failed_fetch_says_where_to_put_the_archives_and_then_uses_them(server, tmp_path):
    with pytest.raises(UserError, match=r"put them in .*downloads under(.|\n)*TH14_Test_set_mp4"):
        fetch_thumos14(tmp_path, "secret", server.url)
    labels = zipped({"Diving_val.txt": "video_validation_1 1 2\n"})
    (tmp_path / "downloads/TH14_Temporal_annotations_validation.zip").write_bytes(labels)
    with pytest.raises(UserError, match=r"^http.*TH14_validation_set_mp4"):  # the next one
        fetch_thumos14(tmp_path, "secret", server.url)
    assert (tmp_path / "annotations/validation/Diving_val.txt").exists()
