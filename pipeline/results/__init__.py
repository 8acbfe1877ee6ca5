"""Files of results, as stages pass them on and as users get them."""
