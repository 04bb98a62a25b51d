#!/bin/bash
# The jobs of a batch file, shared out among 4 allocations of 2 GPUs. Submitted again, it does what is left.
#
#   sbatch batch-array.sbatch jobs.toml [FLAGS]
#
#SBATCH --job-name=ctrecon
#SBATCH --array=0-3
#SBATCH --gres=gpu:2
#SBATCH --cpus-per-task=16
#SBATCH --mem=64G
#SBATCH --time=12:00:00
#SBATCH --requeue

exec ctrecon batch "$@" --shard auto
