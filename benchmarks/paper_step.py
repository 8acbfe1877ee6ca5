"""Times one training step of the paper's recipe, at batch 1, on one thread.

python benchmarks/paper_step.py [NODES QUERIES WIDTH HEADS]
"""

import resource
import sys
import time

import torch

from agt.train.config import TrainConfig
from agt.train.recipes import recipe_of
from agt.train.records import Batch, Targets
from agt.train.trainer import Trainer

STEPS = 4


def main(nodes: int = 512, queries: int = 500, width: int = 256, heads: int = 4) -> None:
    torch.set_num_threads(1)
    square = torch.randn(2048, 2048)
    square @ square
    started = time.process_time()
    square @ square
    print(f"This core: {2 * 2048**3 / (time.process_time() - started) / 1e9:.0f} GFLOP/s")
    labels = list(map(str, range(20)))
    sizes = 2048, width, heads, 4, 4, nodes, queries
    config = TrainConfig("paper", labels, *sizes, 0.0, 5.0, 3.0, 1, STEPS, 1e-5, 1e-5)
    recipe = recipe_of(config)
    trainer = Trainer(recipe.model(), recipe, torch.device("cpu"))
    everything = torch.ones(1, nodes, dtype=torch.bool)
    targets = Targets(
        torch.rand(1, 20, 2).sort().values,
        torch.arange(20)[None],
        everything[:, :20],
        torch.zeros(1, 0, 2),
    )
    batch = Batch(torch.randn(1, nodes, 2048), everything, targets, [0], 20)
    trainer.step(0, batch)
    started = time.process_time()
    for step in range(STEPS):
        trainer.step(step, batch)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{(time.process_time() - started) / STEPS:.2f} CPU-s a step, peak {peak:.2f} GB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
