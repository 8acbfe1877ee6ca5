"""Results for people to read: the report, a sweep's table, and the terminal's text."""
