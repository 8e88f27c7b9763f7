"""What any agents say, and what it does to their listeners."""
