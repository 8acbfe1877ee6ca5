"""Scores as they are shown in a terminal."""

from typing import Any


def describe(result: dict[str, Any]) -> str:
    """A result in a few lines, in percent."""
    averaged = result["average_over"]
    spread = result.get("interval", {}).get("average")
    lines = [
        "tIoU " + "".join(f"{overlap:>7}" for overlap in result["mAP"]),
        "mAP  " + "".join(f"{100 * value:>7.2f}" for value in result["mAP"].values()),
        f"Average mAP, {min(averaged):g} to {max(averaged):g}: {100 * result['average_mAP']:.2f}"
        + (f" (95% interval {100 * spread[0]:.1f} to {100 * spread[1]:.1f})" if spread else ""),
    ]
    for task, scores in result.get("tasks", {}).items():
        lines.append(f"Average mAP of the {task}s: {100 * scores['average_mAP']:.2f}")
    if "frame_mAP" in result:
        lines.append(f"Per-frame mAP: {100 * result['frame_mAP']:.2f}")
    counts = f"{result['videos']:,} videos, {result['instances']:,} instances"
    return "\n".join([*lines, f"{counts}, protocol {result['protocol']}"])
