#!/bin/bash
# One large scan in 8 shards, which need not run at the same time. If any fails, submit it again.
#
#   sbatch fdk-array.sbatch scan.h5 -o volume.h5 [FLAGS]
#
#SBATCH --job-name=ctrecon
#SBATCH --array=0-7
#SBATCH --gres=gpu:1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=1:00:00
#SBATCH --requeue

exec ctrecon fdk "$@" --shard auto
