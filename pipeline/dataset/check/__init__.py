"""Checking a dataset against its files, before any long work."""

from agt.pipeline.dataset.check.labels import check_labels
from agt.pipeline.dataset.check.leaks import check_splits
from agt.pipeline.dataset.check.media import DescribeArray, check_media
from agt.pipeline.dataset.load import Dataset
from agt.pipeline.settings.schema import Settings


def check_dataset(dataset: Dataset, settings: Settings, describe_array: DescribeArray) -> None:
    """Add what the files show to the dataset's problems, and complete its videos from them."""
    check_media(dataset, settings, describe_array)
    check_labels(dataset)
    check_splits(dataset, settings)
