#!/bin/bash
# One large scan on 8 GPUs at once, wherever they are. If it fails, submit it again.
#
#   sbatch fdk-step.sbatch scan.h5 -o volume.h5 [FLAGS]
#
#SBATCH --job-name=ctrecon
#SBATCH --ntasks=8
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=4G
#SBATCH --time=1:00:00
#SBATCH --requeue

# The last task joins the shards after the others have ended, so it must not be killed for that.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --wait=0 --kill-on-bad-exit=0 \
  ctrecon fdk "$@" --shard auto --host-memory 16GiB
