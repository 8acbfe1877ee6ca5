"""What the stages share: settings, datasets, tables and tracking. Never imports torch."""
