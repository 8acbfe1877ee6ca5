"""Which source files decide each stage's result."""

from agt.pipeline.digests import code_digest

DETECTION = ("train/detect.py", "train/suppression.py")
FLOW = ("extract/flow.py",)
IMPORT = ("extract/arrays.py",)
REPORT = ("eval/report.py", "eval/diagnosis.py", "eval/page/*")


def _but(patterns: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"!{pattern}" for pattern in patterns)


SOURCES = {
    "prepare": ("pipeline/**/*.py",),
    "rgb": ("extract/*.py", "pipeline/containers.py", *_but(FLOW + IMPORT)),
    "flow": ("extract/*.py", "pipeline/containers.py", *_but(IMPORT)),
    "imported": IMPORT,
    "train": ("train/**/*.py", "pipeline/segments.py", *_but(DETECTION)),
    "detect": (*DETECTION, "pipeline/detections.py"),
    "score": ("eval/*.py", *_but(REPORT)),
    "report": REPORT,
}


def stage_code(stage: str) -> str:
    return code_digest(*SOURCES[stage])
