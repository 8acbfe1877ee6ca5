"""Where a model runs: one device, or a process for each under DistributedDataParallel."""

import os
import tempfile
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from torch import distributed, multiprocessing

from agt.pipeline.errors import UserError
from agt.pipeline.machine import claim_gpus, usable_gpus


def devices(choice: str, cores: int, count: int = 1) -> list[torch.device]:
    """Free GPUs if there are any, unless `choice` is cpu. Sets the number of CPU threads."""
    torch.set_num_threads(max(1, cores // count))
    cards = claim_gpus(choice, usable_gpus(torch.cuda), count)
    if len(cards) == 1:  # or pinned memory and seeds would go to card 0, which another job has
        torch.cuda.set_device(cards[0])
    return [torch.device("cuda", card) for card in cards] or [torch.device("cpu")] * count


def run_on(chosen: list[torch.device], work: Callable[..., None], *arguments: Any) -> None:
    """Call `work(device, *arguments)` for each device, as one process group if several."""
    if len(chosen) == 1:
        work(chosen[0], *arguments)
        return
    with tempfile.TemporaryDirectory() as folder:
        shared = chosen, torch.get_num_threads(), Path(folder), work, arguments
        try:
            multiprocessing.spawn(_member, shared, len(chosen))
        except multiprocessing.ProcessRaisedException, multiprocessing.ProcessExitedException:
            for message in Path(folder).glob("error-*"):
                raise UserError(message.read_text("utf-8")) from None
            raise


def _member(
    rank: int,
    chosen: list[torch.device],
    threads: int,
    folder: Path,
    work: Callable[..., None],
    arguments: tuple,
) -> None:
    torch.set_num_threads(threads)
    if gpu := chosen[rank].type == "cuda":
        torch.cuda.set_device(chosen[rank])
    elif Path("/sys/class/net/lo").exists():  # the processes share a machine: open no outside port
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    distributed.init_process_group(
        "nccl" if gpu else "gloo",
        (folder / "meeting").as_uri(),
        timedelta(hours=6),  # the others wait while the first validates
        len(chosen),
        rank,
    )
    try:
        work(chosen[rank], *arguments)
    except (UserError, OSError) as error:
        (folder / f"error-{rank}").write_text(str(error), "utf-8")
        raise
    finally:
        distributed.destroy_process_group()
