"""Opening users' videos and arrays, and what their headers say."""
