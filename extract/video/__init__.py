"""From a video file to pictures and flow: decoding, sampling and resizing."""
