"""A dataset in a few lines."""

from agt.pipeline.dataset.load import SPLITS, Dataset
from agt.pipeline.errors import listing


def contents(dataset: Dataset) -> str:
    labels = dataset.labels[~dataset.labels["ignore"]]
    lines = [f"{'':<11}{'videos':>8}{'hours':>9}{'labels':>9}"]
    for split in SPLITS:
        if videos := dataset.split(split):
            hours = sum(video.duration or 0 for video in videos) / 3600
            count = labels["video"].isin([video.name for video in videos]).sum()
            lines.append(f"{split:<11}{len(videos):>8}{hours:>9.2f}{count:>9}")
    counts = labels["label"].value_counts()
    lines.append(f"{len(counts)} classes: {listing(f'{n} ({c})' for n, c in counts.items())}")
    if len(labels):
        low, middle, high = (labels["end"] - labels["start"]).quantile([0.05, 0.5, 0.95])
        lines.append(f"Actions last {middle:.1f} s (nine in ten from {low:.1f} to {high:.1f} s).")
    return "\n".join(lines)
