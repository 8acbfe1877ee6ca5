"""The local MLflow store, in the folder where the workflow runs."""

import sqlite3
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from agt.pipeline.files import atomic_write

DATABASE = "mlflow.db"


def creating() -> FileLock:
    """Jobs that create the database or an experiment at the same moment would crash."""
    return FileLock(f"{DATABASE}.lock")


def database() -> str:
    """The local store's address. A kill while it is being set up leaves no broken one."""
    path = Path(DATABASE)
    if not path.exists():
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        with atomic_write(path) as partial:
            SqlAlchemyStore(f"sqlite:///{partial}", "mlruns").engine.dispose()
    # Relative, because no way of quoting a folder's name suits every version of SQLAlchemy.
    return f"sqlite:///{DATABASE}"


def keep_artifacts_relative() -> None:
    """MLflow records mlruns/ by its absolute path, which a moved folder would leave behind.

    Its client has no way to change that. It reads a relative path well, from the working folder.
    """
    columns = (
        ("experiments", "artifact_location", ""),
        ("runs", "artifact_uri", " || '/' || run_uuid || '/artifacts'"),
    )
    with closing(sqlite3.connect(DATABASE, timeout=60)) as connection, connection:
        for table, column, rest in columns:
            place = f"'mlruns/' || experiment_id{rest}"
            connection.execute(
                f"UPDATE {table} SET {column} = {place} WHERE {column} LIKE '%/' || {place}"
            )
