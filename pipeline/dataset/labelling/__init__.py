"""From labels as files hold them to one set for each video, in seconds."""
