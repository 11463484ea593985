"""What users run. Import the functions from ``fastresample``."""
