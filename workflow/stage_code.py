"""Which source files decide each stage's result."""

from agt.pipeline.digests import code_digest

DETECTION = ("train/detect.py", "train/soft_nms.py", "eval/metrics/threshold.py")
IMPORT = ("extract/arrays.py",)
REPORT = ("eval/report/page.py", "eval/report/diagnosis.py", "eval/report/templates/*")
TABLE = ("eval/report/sweeps.py", "eval/metrics/comparison.py")
SUBMISSION = ("eval/exports/submissions.py",)
RESULTS = ("eval/metrics/protocols.py", "workflow/stages/results.py")


def _but(patterns: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"!{pattern}" for pattern in patterns)


SOURCES = {
    "prepare": ("pipeline/**/*.py", "workflow/stages/data.py"),
    "imported": IMPORT,
    "train": (
        "train/**/*.py",
        "pipeline/features/shards.py",
        "workflow/stages/training.py",
        *_but(DETECTION),
    ),
    "detect": (
        *DETECTION,
        "pipeline/detections.py",
        "pipeline/segments.py",
        "workflow/stages/detection.py",
    ),
    "score": ("eval/**/*.py", "pipeline/segments.py", *RESULTS, *_but(REPORT + TABLE + SUBMISSION)),
    "report": REPORT,
    "table": TABLE,
    "submission": (*SUBMISSION, *RESULTS, "pipeline/dataset/readers/detections.py"),
}


def stage_code(stage: str) -> str:
    return code_digest(*SOURCES[stage])
