"""What is asked of one kind of game or of agents: figures for the summary, and findings for the report."""
