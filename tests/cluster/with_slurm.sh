#!/usr/bin/env bash
# Starts a private one-node Slurm, runs the arguments as a command, and stops that Slurm again. The machine's own
# Slurm is not touched. The node claims 64 cores and 8 GPUs, so that the examples run unchanged. Its GPUs are empty
# files.
set -euo pipefail
PATH=$PATH:/usr/sbin

home=$(mktemp -d)
chmod 755 "$home"
export SLURM_CONF=$home/slurm.conf
daemons=()

stop() {
  local status=$?
  ((status == 0)) || tail -n 20 "$home"/*.log >&2 || true
  timeout 10 scancel --me 2>/dev/null || true
  ((${#daemons[@]} == 0)) || kill "${daemons[@]}" 2>/dev/null || true
  wait
  rm -rf "$home"
}
trap stop EXIT

wait_for() {
  for _ in {1..300}; do
    "$@" && return
    sleep 0.1
  done
  echo "with_slurm.sh: gave up on: $*" >&2
  return 1
}

node_is_idle() { [[ $(sinfo --noheader --format=%T 2>/dev/null) == idle ]]; }

free_port() { python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'; }

mkdir "$home"/{state,spool}
touch "$home"/gpu{0..7}
echo "NodeName=localhost Name=gpu File=$home/gpu[0-7] Flags=nvidia_gpu_env" >"$home/gres.conf"
cat >"$SLURM_CONF" <<TEXT
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=$(free_port)
SlurmdPort=$(free_port)
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthType=auth/munge
AuthInfo=socket=$home/munge.socket
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=64 RealMemory=300000 Gres=gpu:8
PartitionName=all Nodes=localhost Default=YES State=UP
TEXT

(umask 077 && head -c 128 /dev/urandom >"$home/munge.key")
munged --foreground --force --key-file="$home/munge.key" --socket="$home/munge.socket" \
  --pid-file="$home/munged.pid" --seed-file="$home/munged.seed" >"$home/munged.log" 2>&1 &
daemons+=($!)
wait_for test -S "$home/munge.socket"
slurmctld -D >"$home/slurmctld.log" 2>&1 &
daemons+=($!)
slurmd -D -N localhost >"$home/slurmd.log" 2>&1 &
daemons+=($!)
wait_for node_is_idle

"$@"
