"""Runs lists of jobs on this machine's cores or as Slurm job arrays, and submits training."""
