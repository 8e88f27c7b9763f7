"""Self-contained HTML pages, built from run folders alone."""
