"""Pictures in folders, arrays and IDX files, and their embeddings."""
