"""Which source files decide each stage's result."""

from agt.pipeline.digests import code_digest

DETECTION = ("train/detect.py", "train/suppression.py", "eval/threshold.py")
IMPORT = ("extract/arrays.py",)
REPORT = ("eval/report.py", "eval/diagnosis.py", "eval/page/*")
TABLE = ("eval/sweeps.py", "eval/comparison.py")
SUBMISSION = ("eval/exports.py",)
RESULTS = ("eval/protocols.py", "workflow/stages/results.py")


def _but(patterns: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"!{pattern}" for pattern in patterns)


SOURCES = {
    "prepare": ("pipeline/**/*.py", "workflow/stages/data.py"),
    "imported": IMPORT,
    "train": (
        "train/**/*.py",
        "pipeline/shards.py",
        "workflow/stages/training.py",
        *_but(DETECTION),
    ),
    "detect": (
        *DETECTION,
        "pipeline/detections.py",
        "pipeline/segments.py",
        "workflow/stages/detection.py",
    ),
    "score": ("eval/*.py", "pipeline/segments.py", *RESULTS, *_but(REPORT + TABLE + SUBMISSION)),
    "report": REPORT,
    "table": TABLE,
    "submission": (*SUBMISSION, *RESULTS, "pipeline/readers/detections.py"),
}


def stage_code(stage: str) -> str:
    return code_digest(*SOURCES[stage])
