"""Where a sweep's runs are trained: here, on Ray or on Slurm."""
