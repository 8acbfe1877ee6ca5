"""A dataset in a few lines, with an estimate of what its features will cost."""

from agt.pipeline.dataset.load import SPLITS, Dataset
from agt.pipeline.errors import listing
from agt.pipeline.features.recipe import HOP
from agt.pipeline.settings.features import Features

# CPU-seconds for a row of one stream at size 224, on a core like that of docs/performance.md.
NETWORK_SECONDS = {"i3d_r50": 0.55, "inception_i3d": 0.25}
FLOW_SECONDS = {"dis": 0.03, "tvl1": 0.7}
WIDTHS = {"i3d_r50": 2048, "inception_i3d": 1024}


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


def extraction_cost(dataset: Dataset, features: Features) -> str:
    rates = [
        (video.fps or 0) / features.frame_step if features.frame_step else features.fps
        for video in dataset.videos
    ]
    rows = sum((v.duration or 0) * r for v, r in zip(dataset.videos, rates, strict=True)) / HOP
    size = rows * len(features.streams) * WIDTHS[features.backbone] * 4
    disk = f"{size / 1e9:.2f} GB of disk"
    if features.precision == "bfloat16":  # which runs only on a GPU
        return f"Extraction will take {disk}."
    each = NETWORK_SECONDS[features.backbone] * len(features.streams)
    each *= (0.5 if features.precision == "int8" else 1) * (0.6 if features.continuous else 1)
    each += FLOW_SECONDS[features.flow] * ("flow" in features.streams)
    hours = rows * each * (features.size / 224) ** 2 / 3600
    return (
        f"Extraction will take about {hours:.2f} core-hours on a CPU, if none of it is done yet, "
        f"and {disk}."
    )
