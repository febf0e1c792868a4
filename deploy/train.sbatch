#!/bin/bash
# Runs a training job that continues as one experiment across preemptions and its time limit.
# Run `track login` once, and then submit the job like this:
#
#   sbatch --nodes 2 train.sbatch python train.py --lr 0.1
#
# The program must call trackd.init() and then exp.restore(), and save checkpoints regularly.
# If you use --export=NONE, give the full path of the program, such as ~/venv/bin/python.
#SBATCH --job-name=train
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
#SBATCH --open-mode=append
set -euo pipefail

# If --export is NONE or a list, srun would not pass the variables set here on to the tasks.
export SLURM_EXPORT_ENV=ALL SRUN_EXPORT_ENV=ALL
# Such a job may also have no HOME, and its PATH may lack the folder with the program and `track`.
export HOME=${HOME:-$(unset HOME; echo ~)} PATH
if [[ ${1:?give the program to run} == */* ]]; then PATH=$PATH:$(realpath -s "${1%/*}/"); fi

# In a job array, one task has the same job id as the whole array. Requeueing that id would requeue
# every task, so use the form ARRAY_TASK instead.
job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}

# A requeued job keeps its job id, so it gets the same key. Each task of an array gets its own key.
if [[ -n ${TRACKD_KEY:-} ]]; then
  TRACKD_KEY+=${SLURM_ARRAY_TASK_ID:+-$SLURM_ARRAY_TASK_ID}
else
  export TRACKD_KEY=$SLURM_JOB_NAME-${SLURM_CLUSTER_NAME:+$SLURM_CLUSTER_NAME-}$SLURM_JOB_ID
fi
# The spool must be on a disk that outlives the job, because SLURM kills the agents with the job.
export TRACKD_SPOOL=${TRACKD_SPOOL:-$HOME/.local/state/trackd/spool-$SLURM_JOB_ID}

# Deliver what the previous attempt left in the spool. It may include the checkpoint to resume from.
track sync || echo "the spool is not delivered; training goes on" >&2

# SLURM sends USR1 two minutes before the time limit. Requeueing the job ends its tasks, and SLURM
# later runs this script again.
trap 'scontrol requeue "$job"; wait' USR1

# srun runs in the background, because bash would otherwise delay the trap until srun has exited.
srun "$@" &
wait $! && code=0 || code=$?

# Deliver any data left by tasks that died, or that gave up waiting for the server.
track sync || echo "to deliver the rest, run: track sync --spool $TRACKD_SPOOL" >&2
exit "$code"
