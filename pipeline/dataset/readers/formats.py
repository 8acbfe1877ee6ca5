"""Telling which format a file of labels is in, by what it holds."""

import gzip
import json
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from agt.pipeline.dataset.readers.activitynet import read_activitynet
from agt.pipeline.dataset.readers.boris.export import read_boris_export
from agt.pipeline.dataset.readers.boris.project import read_boris_project
from agt.pipeline.dataset.readers.cvat import read_cvat
from agt.pipeline.dataset.readers.elan.eaf import read_elan
from agt.pipeline.dataset.readers.elan.export import read_elan_export
from agt.pipeline.dataset.readers.frames.table import read_frame_table
from agt.pipeline.dataset.readers.label_studio import is_label_studio, read_label_studio
from agt.pipeline.dataset.readers.labels import LabelFile, LabelSet
from agt.pipeline.dataset.readers.spreadsheet import read_spreadsheet
from agt.pipeline.dataset.readers.via import CSV_HEADER, read_via_csv, read_via_project
from agt.pipeline.errors import UserError
from agt.pipeline.limits import TABLE_BYTES
from agt.pipeline.tables.cells import first_rows
from agt.pipeline.tables.pages import read_pages, read_text

TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".xlsx", ".xls")
FORMS = (
    "agt reads a table (.csv, .tsv, .txt or .xlsx) with the columns video, start, end and label; a "
    "table with a row for each frame; a BORIS project, or its aggregated or tabular events; ELAN's "
    ".eaf or tab-delimited text; Label Studio's JSON; CVAT's XML; VIA 3; and ActivityNet JSON"
)


def read_any(file: LabelFile) -> LabelSet:
    name = file.path.name.lower()
    try:
        if name.endswith((".eaf", ".xml")):
            return _from_xml(file)
        if name.endswith((".json", ".boris", ".boris.gz")):
            return _from_json(file, read_document(file.path))
        if name.endswith(TABLE_ENDINGS):
            return _from_table(file)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise UserError(f"it is not laid out as expected ({error!r}). {FORMS}") from None
    advice = "unzip it" if name.endswith(".zip") else "if it is not labels, move it elsewhere"
    raise UserError(f"this kind of file is not read; {advice}. {FORMS}")


def read_document(path: Path) -> Any:
    try:
        if path.suffix.lower() != ".gz":
            return json.loads(read_text(path))
        with gzip.open(path) as file:
            return json.loads(file.read(TABLE_BYTES))
    except (ValueError, EOFError, RecursionError, gzip.BadGzipFile) as error:
        raise UserError(f"it is not valid JSON ({error})") from None


def _from_xml(file: LabelFile) -> LabelSet:
    # An editor may have saved it in another encoding than it declares.
    text = re.sub(r"^[\s\ufeff]*(<\?xml[^>]*>)?", "", read_text(file.path))
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise UserError(f"it is not well-formed XML ({error})") from None
    if root.tag == "ANNOTATION_DOCUMENT":
        return read_elan(file, root)
    if root.tag == "annotations":
        return read_cvat(file, root)
    raise UserError(f"it is XML, but not ELAN's or CVAT's. {FORMS}")


def _from_json(file: LabelFile, document: Any) -> LabelSet:
    if is_label_studio(document):
        return read_label_studio(file, document)
    if not isinstance(document, dict) or not document:
        raise UserError(f"it is JSON, but not of a form that is known. {FORMS}")
    if "behaviors_conf" in document:
        return read_boris_project(file, document)
    if "metadata" in document and "view" in document:
        return read_via_project(file, document)
    if "results" in document:
        raise UserError("it holds a model's detections. To correct those, use .boris or .eaf")
    return read_activitynet(file.path, document, file.problems)


def _from_table(file: LabelFile) -> LabelSet:
    pages = read_pages(file.path)
    if any(row and row[0].startswith(CSV_HEADER) for row in pages[0].head):
        return read_via_csv(file)
    for reader in (read_boris_export, read_elan_export, read_spreadsheet, read_frame_table):
        if (found := reader(file, pages)) is not None:
            return found
    if (found := read_elan_export(file, pages, headed=False)) is not None:
        return found
    raise UserError(f"it has no header row that is known. {first_rows(pages)}. {FORMS}")
