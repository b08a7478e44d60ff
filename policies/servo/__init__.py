"""Visual servoing to a demonstrated view."""
