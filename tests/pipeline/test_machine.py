import subprocess
import sys

from agt.pipeline import machine

CLAIM = "from agt.pipeline.machine import claim_gpus; print(claim_gpus('auto', {}), flush=True)"


def test_each_job_gets_a_card_of_its_own_and_can_ask_again_while_another_waits(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(machine, "_claimed", {})
    assert machine.claim_gpus("auto", 2) == [0]
    assert subprocess.check_output([sys.executable, "-P", "-c", CLAIM.format(2)]) == b"[1]\n"
    waiting = subprocess.Popen(
        [sys.executable, "-P", "-c", CLAIM.format(1)], stdout=subprocess.PIPE
    )
    try:
        waiting.wait(2)
    except subprocess.TimeoutExpired:
        assert machine.claim_gpus("auto", 2) == [0]
    assert waiting.poll() is None
    machine._claimed[0].release()
    assert waiting.communicate(timeout=30)[0] == b"[0]\n"


def test_cards_without_device_files_are_found_as_on_wsl2(tmp_path, monkeypatch):
    tool = tmp_path / "nvidia-smi"
    tool.write_text(
        "#!/bin/sh\necho 'GPU 0: A (UUID: a)'; echo '  MIG 1g'; echo 'GPU 1: B (UUID: b)'"
    )
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert machine._listed_gpus.__wrapped__() == 2
