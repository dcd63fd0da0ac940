"""The widgets: a file a tab. They hold no logic."""
