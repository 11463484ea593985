"""Internal: the file format, its migrations, checkpoints and fingerprints."""
