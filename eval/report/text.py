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
    if "no_interval" in result:
        lines[-1] += f" ({result['no_interval']})"
    if result.get("unranked"):
        lines.append("These events have no scores, so their mAP depends on the order of the rows.")
    for task, scores in result.get("tasks", {}).items():
        lines.append(f"Average mAP of the {task}s: {100 * scores['average_mAP']:.2f}")
    if "frame_mAP" in result:
        lines.append(f"Per-frame mAP: {100 * result['frame_mAP']:.2f}")
    if "frames" in result:
        lines += _frames(result["frames"])
    return "\n".join([*lines, f"{what_was_scored(result)}, protocol {result['protocol']}"])


def what_was_scored(result: dict[str, Any]) -> str:
    text = counted(result["videos"], "video")
    if result.get("units", {}).get("kind") == "group":
        text += f" in {counted(result['units']['count'], 'group')}"
    if result.get("labelled_time"):
        text += " (labelled parts only)"
    return f"{text}, {counted(result['instances'], 'instance')}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def clock(seconds: float) -> str:
    """As a player shows it: 1:05, or 2:01:05."""
    minutes, rest = divmod(round(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
    )


def _frames(frames: dict[str, Any]) -> list[str]:
    kappa = "undefined" if frames["kappa"] is None else f"{frames['kappa']:.2f}"
    overlaps = ", ".join(f"F1@{k} {100 * value:.1f}" for k, value in frames["F1"].items())
    lines = [
        f"Events by frame: accuracy {100 * frames['accuracy']:.1f}, "
        f"macro F1 {100 * frames['macro_F1']:.1f}, kappa {kappa}, "
        f"time error {100 * frames['time_error']:.1f}%",
        f"Events by bout: edit {100 * frames['edit']:.1f}, {overlaps}",
    ]
    if unknown := frames["unknown_durations"]:
        lines.append(
            f"No duration is known for {counted(unknown, 'video')}, so accuracy and kappa stop at "
            "the last label or event. videos.csv can give durations."
        )
    return lines


def describe_comparison(found: dict[str, Any]) -> str:
    """What `compare` found, as a sentence or two."""
    text = f"The second's average mAP less the first's is {100 * found['difference']:+.2f}"
    if found["interval"] is None:
        text += f". Whether that is chance cannot be told: {found['no_interval']}."
    else:
        low, high = found["interval"]
        verdict = "they differ" if found["differ"] else "these test videos cannot tell them apart"
        text += f" (95% interval {100 * low:+.2f} to {100 * high:+.2f}): {verdict}."
    if not found["same_labels"]:
        text += (
            "\nRelease 0.1 recorded only the labels' number and classes, which agree. If their "
            "times have changed since, score those detections again."
        )
    return text
