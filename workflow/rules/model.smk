"""Training a model, and running it. No rule here is given the test labels."""

DETECTION = "train/detect.py", "train/soft_nms.py", "train/events/*.py", "workflow/stages/detection.py"


rule train:
    input:
        settings=plan.settings("recipe", "model", "loss", "train"),
        shards=plan.shards("train", "validation"),
        labels=plan.labels("train"),
        validation=plan.labels("validation"),
    output:
        weights=WORK + "/weights.pt",
        history=RUN + "/training.json",
    params:
        code=code(
            "train/**/*.py",
            "pipeline/features/join.py",
            "workflow/stages/training.py",
            *(f"!{path}" for path in DETECTION),
        ),
    wildcard_constraints:
        run=SINGLE,
    log:
        RUN + "/logs/train.log",
    threads: plan.train_threads
    resources:
        device=plan.compute("device"),
        processes=plan.compute("train_processes"),
        afresh=plan.forced(),
    shell:
        STAGE + "training.train --run {wildcards.run:q} --settings {input.settings:q} "
        "--shards {input.shards:q} --labels {input.labels:q} --validation {input.validation:q} "
        "--weights {output.weights:q} --history {output.history:q} --code {params.code} "
        "--cores {threads} --device {resources.device} --processes {resources.processes} "
        "--afresh {resources.afresh}"


rule package:
    input:
        settings=plan.settings("recipe", "features", "imported", "model", "loss", "train", "detect"),
        weights=rules.train.output.weights,
        shards=plan.shards("train", "validation"),
        labels=plan.labels("train"),
        validation=plan.labels("validation"),
    output:
        RUN + "/model.pt",
    params:
        code=code(
            "train/**/*.py", *DETECTION, "eval/metrics/threshold.py", "pipeline/detections.py", "pipeline/segments.py"
        ),
    wildcard_constraints:
        run=SINGLE,
    log:
        RUN + "/logs/package.log",
    resources:
        device=plan.compute("device"),
    shell:
        STAGE + "detection.package --settings {input.settings:q} --weights {input.weights:q} "
        "--shards {input.shards:q} --labels {input.labels:q} --validation {input.validation:q} "
        "--model {output:q} --device {resources.device}"


rule detect:
    input:
        model=RUN + "/model.pt",
        shards=plan.shards("test"),
    output:
        csv=RUN + "/detections.csv",
        found=WORK + "/test.parquet",
        details=WORK + "/test.json",
    params:
        code=code("train/**/*.py", "pipeline/detections.py", *DETECTION),
    wildcard_constraints:
        run=SINGLE,
    log:
        RUN + "/logs/detect.log",
    resources:
        device=plan.compute("device"),
    shell:
        STAGE + "detection.detect --model {input.model:q} --shards {input.shards:q} "
        "--csv {output.csv:q} --found {output.found:q} --details {output.details:q} "
        "--device {resources.device}"


use rule detect as detect_unlabelled with:
    input:
        model=RUN + "/model.pt",
        shards=plan.shards("unlabelled"),
    output:
        csv=RUN + "/detections-unlabelled.csv",
        found=WORK + "/unlabelled.parquet",
        details=WORK + "/unlabelled.json",
    log:
        RUN + "/logs/detect-unlabelled.log",


# A cross-validation's detections are its folds'. From there on it is a run like any other.
rule pool:
    input:
        found=plan.folds(".work/test.parquet"),
        details=plan.folds(".work/test.json"),
        histories=plan.folds("training.json"),
        scores=plan.folds("map.json", scored=True),
    output:
        csv=RUN + "/detections.csv",
        found=WORK + "/test.parquet",
        details=WORK + "/test.json",
        history=RUN + "/training.json",
    params:
        code=code("workflow/stages/pooling.py"),
    wildcard_constraints:
        run=FOLDED,
    log:
        RUN + "/logs/pool.log",
    shell:
        STAGE + "pooling.pool --each-found {input.found:q} --each-details {input.details:q} "
        "--histories {input.histories:q} --scores {input.scores:q} --csv {output.csv:q} "
        "--found {output.found:q} --details {output.details:q} --history {output.history:q}"
