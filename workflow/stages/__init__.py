"""What each rule does with its ticket. A job imports only the module that it needs."""
