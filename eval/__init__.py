"""From detections and labels to scores and the report. Never imports torch."""
