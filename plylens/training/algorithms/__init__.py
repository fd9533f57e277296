"""Learning algorithms, as values. They import little, so that the command line can list their settings."""
