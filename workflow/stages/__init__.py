"""The functions that the rules call. A job imports only the module that it needs."""
