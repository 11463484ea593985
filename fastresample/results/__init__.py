"""What procedures return. Import the classes from ``fastresample``."""
