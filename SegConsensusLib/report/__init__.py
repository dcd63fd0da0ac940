"""Results for people to read: text, figures and HTML."""
