"""From detections to what people read."""

REPORT = "eval/report/**/*.*", "!**/*.pyc", "!eval/report/sweeps.py", "eval/unsure.py"


rule score:
    input:
        settings=plan.settings("score"),
        params=plan.params(),
        found=WORK + "/test.parquet",
        details=WORK + "/test.json",
        labels=plan.labels("test"),
        videos=plan.videos("test"),
        history=RUN + "/training.json",
        check=RUN + "/check.txt",
        csv=RUN + "/detections.csv",
        model=plan.model(),
    output:
        RUN + "/map.json",
    params:
        code=code("eval/metrics/*.py", "pipeline/segments.py", "pipeline/results/found.py", "workflow/stages/scoring.py"),
    log:
        RUN + "/logs/score.log",
    shell:
        STAGE + "scoring.score --run {wildcards.run:q} --settings {input.settings:q} "
        "--params {input.params:q} --found {input.found:q} --details {input.details:q} "
        "--labels {input.labels:q} --videos {input.videos:q} --history {input.history:q} "
        "--artifacts {input.check:q} {input.csv:q} {input.model:q} --output {output:q}"


rule report:
    input:
        scores=RUN + "/map.json",
        params=plan.params(),
        found=plan.predicted(WORK + "/{split}.parquet"),
        details=plan.predicted(WORK + "/{split}.json"),
        labels=plan.labels("test"),
        videos=plan.videos("test", "unlabelled", files=True),
        history=RUN + "/training.json",
    output:
        RUN + "/report.html",
    params:
        code=code(*REPORT, "workflow/stages/reporting.py", "workflow/stages/events.py"),
    log:
        RUN + "/logs/report.log",
    shell:
        STAGE + "reporting.report --run {wildcards.run:q} --scores {input.scores:q} "
        "--params {input.params:q} --found {input.found:q} --details {input.details:q} "
        "--labels {input.labels:q} --videos {input.videos:q} --history {input.history:q} "
        "--output {output:q}"


rule events:
    input:
        found=plan.predicted(WORK + "/{split}.parquet"),
        details=plan.predicted(WORK + "/{split}.json"),
        videos=plan.videos("test", "unlabelled"),
    output:
        events=RUN + "/events.csv",
        listing=RUN + "/events.videos.csv",
        unsure=RUN + "/label-next.csv",
    params:
        code=code("eval/unsure.py", "pipeline/results/*.py", "workflow/stages/events.py"),
    log:
        RUN + "/logs/events.log",
    shell:
        STAGE + "events.events --found {input.found:q} --details {input.details:q} "
        "--videos {input.videos:q} --output {output.events:q} --unsure {output.unsure:q}"


rule summary:
    input:
        found=plan.predicted(WORK + "/{split}.parquet"),
        details=plan.predicted(WORK + "/{split}.json"),
        videos=plan.videos("test", "unlabelled"),
    output:
        RUN + "/summary.csv",
    params:
        code=code("eval/summary.py", "pipeline/segments.py", "workflow/stages/events.py"),
    log:
        RUN + "/logs/summary.log",
    shell:
        STAGE + "events.summary --found {input.found:q} --details {input.details:q} "
        "--videos {input.videos:q} --output {output:q}"


rule submission:
    input:
        settings=plan.settings("preset"),
        found=WORK + "/test.parquet",
        details=WORK + "/test.json",
        videos=plan.videos("test"),
    output:
        directory(RUN + "/submission"),
    params:
        code=code("eval/exports/*.py", "eval/metrics/protocols.py", "workflow/stages/scoring.py"),
    log:
        RUN + "/logs/submission.log",
    shell:
        STAGE + "scoring.submission --settings {input.settings:q} --found {input.found:q} "
        "--details {input.details:q} --videos {input.videos:q} --output {output:q}"


rule table:
    input:
        members=plan.members(),
        scores=plan.member_files("map.json"),
    output:
        text=RUN + "/table.md",
        csv=RUN + "/table.csv",
    params:
        code=code("eval/report/sweeps.py", "workflow/stages/pooling.py"),
    log:
        RUN + "/logs/table.log",
    shell:
        STAGE + "pooling.table --members {input.members:q} --scores {input.scores:q} "
        "--text {output.text:q} --csv {output.csv:q}"
