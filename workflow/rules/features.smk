"""From a dataset folder to shards."""


rule prepare:
    input:
        text=plan.check(),
        settings=plan.settings("features"),
    output:
        RUN + "/check.txt",
    log:
        RUN + "/logs/prepare.log",
    priority: 1
    shell:
        STAGE + "data.prepare --text {input.text:q} --settings {input.settings:q} "
        "--output {output:q}"


# Shards cost days, so they are not outputs, which Snakemake deletes before a rerun. A batch is some
# videos whose shards are missing, or were made by other code and have to be checked.
rule extract:
    input:
        batch=".snakemake/agt/batch-{batch}.json",
    output:
        touch(".snakemake/agt/batch-{batch}.done"),
    params:
        log=plan.batch_log(),  # in the dataset's results, which no wildcard here names
    threads: plan.extract_threads
    resources:
        device=plan.batch_device(),
    shell:
        STAGE.replace("{log", "{params.log") + "data.extract --batch {input.batch:q} "
        "--cores {threads} --device {resources.device}"


# Only after this is it known whether any shard changed, so `plan.shards` is then asked again.
checkpoint extracted:
    localrule: True
    input:
        plan.batches(),
    output:
        touch(".snakemake/agt/batches-{batches}.done"),


rule features:
    input:
        shards=plan.shards("train", "validation", "test", "unlabelled"),
        check=RUN + "/check.txt",
    output:
        RUN + "/features.json",
    log:
        RUN + "/logs/features.log",
    shell:
        STAGE + "data.features --shards {input.shards:q} --output {output:q}"
