#!/bin/bash
# A training that outlasts preemptions and its time limit as one experiment. After `track login`:
#
#   sbatch --nodes 2 train.sbatch python train.py --lr 0.1
#
# With --export=NONE, give the program by its path, such as ~/venv/bin/python.
# The program calls trackd.init() and then exp.restore(), and saves checkpoints as it goes.
#SBATCH --job-name=train
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
#SBATCH --open-mode=append
set -euo pipefail

# With --export=NONE or a list of variables, srun would hand the tasks none of those set here.
export SLURM_EXPORT_ENV=ALL SRUN_EXPORT_ENV=ALL
# Such a job may also lack a HOME, and the PATH of the environment that has the program and `track`.
export HOME=${HOME:-$(unset HOME; echo ~)} PATH
if [[ ${1:?give the program to run} == */* ]]; then PATH=$PATH:$(realpath -s "${1%/*}/"); fi

# One task of an array has the array's own id, by which scontrol would requeue all of them.
job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}

# A requeued job keeps its id. Each task of an array is a training of its own.
if [[ -n ${TRACKD_KEY:-} ]]; then
  TRACKD_KEY+=${SLURM_ARRAY_TASK_ID:+-$SLURM_ARRAY_TASK_ID}
else
  export TRACKD_KEY=$SLURM_JOB_NAME-${SLURM_CLUSTER_NAME:+$SLURM_CLUSTER_NAME-}$SLURM_JOB_ID
fi
# On a disk that outlives the job, since SLURM kills the agents with it.
export TRACKD_SPOOL=${TRACKD_SPOOL:-$HOME/.local/state/trackd/spool-$SLURM_JOB_ID}

# What the last attempt could not deliver may be the checkpoint to resume from.
track sync || echo "the spool is not delivered; training goes on" >&2

# Two minutes before the time limit. SLURM then ends the tasks, and starts this script again.
trap 'scontrol requeue "$job"; wait' USR1

# In the background, or the trap would wait for it.
srun "$@" &
wait $! && code=0 || code=$?

# What tasks that died, or gave up on the server, have left.
track sync || echo "to deliver the rest, run: track sync --spool $TRACKD_SPOOL" >&2
exit "$code"
