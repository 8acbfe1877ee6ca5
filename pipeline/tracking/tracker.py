"""Logging runs to MLflow. Results never depend on it: if it fails, the work goes on."""

import logging
import os
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from agt.pipeline.digests import PACKAGE, digest
from agt.pipeline.tracking.store import creating, database, keep_artifacts_relative

MOST_NAMED = 4  # settings in a row's name
RETRY_SECONDS = 300  # after a failure, before the server is tried again
TRAINING_VIEW = {"mlflow.experimentKind": "custom_model_development"}  # the UI opens on its runs

log = logging.getLogger("agt")


class Tracker:
    """One row in MLflow. `run_id` is None while there is none that can be written to."""

    def __init__(self, name: str, params: Mapping[str, Any], run_id: str | None = None) -> None:
        """`name` is the run's folder under results/, which starts with the dataset's name."""
        self.name, self.run_id = name, run_id
        self.params = {key: str(value)[:6000] for key, value in params.items()}
        self.sent = 0
        self.failed_at: float | None = None
        self.client: Any = None
        self.link: str | None = (
            None  # to the list of runs, where `mlflow ui` or the server shows it
        )

    def open(self, result: str | None = None) -> None:
        """Go on with the row if it is there, has no other settings and holds no other `result`."""
        with self._forgiving():
            self._connect()
            row = self._existing()
            if (
                row is None
                or any(
                    self.params.get(key, value) != value for key, value in row.data.params.items()
                )
                or (result and row.data.tags.get("agt.result", result) != result)
            ):
                self.run_id, self.sent = self._create(), 0
            else:
                self.sent = len(self.client.get_metric_history(self.run_id, "loss"))
            self._describe()
            if result:
                self.client.set_tag(self.run_id, "agt.result", result)
            self.failed_at = None

    def curves(self, points: Sequence[Mapping[str, float]]) -> None:
        """Send the points that the row does not have yet."""
        if self.failed_at is not None and time.monotonic() - self.failed_at > RETRY_SECONDS:
            self.open()
        with self._forgiving():
            if self.failed_at is None:
                self._send(points[self.sent :])
                self.sent = max(self.sent, len(points))

    def finish(
        self, metrics: Mapping[str, float], files: Sequence[Path], status: str = "FINISHED"
    ) -> None:
        with self._forgiving():
            if self.failed_at is None:
                self._send([{"step": 0, **metrics}])
                self.client.set_terminated(self.run_id, status)
                for path in files:
                    self.client.log_artifact(self.run_id, str(path))

    def attach(self, path: Path) -> None:
        with self._forgiving():
            if self.run_id:
                self._connect()
                self.client.log_artifact(self.run_id, str(path))

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # a server, a database and their drivers fail in many ways
            self.failed_at = time.monotonic()
            log.warning("MLflow was not updated, and the run goes on: %.200s", error)

    def _connect(self) -> None:
        if self.client is None:
            os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
            os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "20")
            os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "CRITICAL")  # its errors are raised too
            from mlflow import MlflowClient

            with creating():
                self.client = MlflowClient(os.environ.get("MLFLOW_TRACKING_URI") or database())
                self._tidy()

    def _tidy(self) -> None:
        if not os.environ.get("MLFLOW_TRACKING_URI"):
            keep_artifacts_relative()

    def _existing(self) -> Any:
        from mlflow.exceptions import MlflowException

        try:
            row = self.client.get_run(self.run_id) if self.run_id else None
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return None
        return row if row and row.info.lifecycle_stage == "active" else None

    def _create(self) -> str:
        dataset, *rest = self.name.split("/")
        tags = _commit() | {"agt.run": digest(self.name)}
        with creating():
            experiment = self._experiment(dataset)
            self._tidy()
            if len(rest) > 1:
                group = "/".join(rest[:-1])
                tags |= {"mlflow.parentRunId": self._sweep(experiment, group), "sweep": group}
        return self.client.create_run(experiment, tags=tags).info.run_id

    def _describe(self) -> None:
        """Log the settings, and name the row by those that differ from this run's first row."""
        from mlflow.entities import Param

        self.client.log_batch(self.run_id, params=[Param(*pair) for pair in self.params.items()])
        experiment = self.client.get_run(self.run_id).info.experiment_id
        server = os.environ.get("MLFLOW_TRACKING_URI", "")
        server = server.rstrip("/") if server.startswith("http") else "http://127.0.0.1:5000"
        self.link = f"{server}/#/experiments/{experiment}/runs?workflowType=machine_learning"
        query = f"tags.`agt.run` = '{digest(self.name)}'"
        rows = self.client.search_runs([experiment], query, order_by=["start_time ASC"])
        first = rows[0].data.params
        changed = [
            f"{key}={value}"
            for key, value in self.params.items()
            if first.get(key) != value and not key.startswith("derived.")
        ]
        name = " ".join([self.name.rpartition("/")[2], *changed[:MOST_NAMED]])
        if any(row.info.run_name == name and row.info.run_id != self.run_id for row in rows):
            name += (
                f" ({[row.info.run_id for row in rows].index(self.run_id) + 1})"  # new data or code
            )
        self.client.update_run(self.run_id, status="RUNNING", name=name[:250])

    def _experiment(self, name: str) -> str:
        found = self.client.get_experiment_by_name(name)
        if found is None:
            return self.client.create_experiment(name, tags=TRAINING_VIEW)
        # A deleted experiment keeps its name, and restoring it would bring its runs back.
        return (
            found.experiment_id
            if found.lifecycle_stage == "active"
            else self._experiment(f"{name}+")
        )

    def _sweep(self, experiment: str, name: str) -> str:
        """The row that a sweep's or a cross-validation's runs are grouped under."""
        mark = digest(name)
        for row in self.client.search_runs([experiment], f"tags.`agt.sweep` = '{mark}'"):
            return row.info.run_id
        run_id = self.client.create_run(
            experiment, tags={"agt.sweep": mark}, run_name=name
        ).info.run_id
        self.client.set_terminated(run_id)
        return run_id

    def _send(self, points: Sequence[Mapping[str, float]]) -> None:
        from mlflow.entities import Metric

        now = int(time.time() * 1000)
        metrics = [
            Metric(name, value, now, int(point["step"]))
            for point in points
            for name, value in point.items()
            if name != "step"
        ]
        if metrics:
            self.client.log_batch(self.run_id, metrics)


def _commit() -> dict[str, str]:
    """Tags for the version of agt itself, and its commit where it runs from a checkout."""
    tags = {"agt.version": version("agt")}
    if (PACKAGE / ".git").exists() and shutil.which("git"):
        command = ["git", "-C", str(PACKAGE), "describe", "--always", "--dirty", "--abbrev=40"]
        described = subprocess.run([*command, "--exclude=*"], capture_output=True, text=True)
        commit, _, dirty = described.stdout.strip().partition("-")
        tags |= {"mlflow.source.git.commit": commit, "agt.uncommitted_changes": str(bool(dirty))}
    return tags
