#!/usr/bin/env bash
# Passes or fails each host of an allocation, and leaves the results in accept-JOBID/.
#
#   sbatch --nodes=64 --ntasks-per-node=8 --gpus-per-node=8 scripts/accept.sbatch [ACCEPT OPTIONS...]
#
# Ask for GPUs by node: with --gpus-per-task a rank cannot reach its neighbors' GPUs, and NVLink goes untested.
# NCCLBENCH is the program, where it is not on PATH. The step uses SLURM_MPI_TYPE, or else PMIx where Slurm has it.
# NCCL needs neither.
#
#SBATCH --job-name=ncclbench-accept
#SBATCH --exclusive
#SBATCH --no-requeue
#SBATCH --time=30
#SBATCH --output=accept-%j.log
set -euo pipefail

out=accept-$SLURM_JOB_ID
mkdir -p "$out"
if [[ -z ${SLURM_MPI_TYPE:-} && $(srun --mpi=list 2>&1) == *pmix* ]]; then export SLURM_MPI_TYPE=pmix; fi
exec srun --cpu-bind=none --kill-on-bad-exit "${NCCLBENCH:-ncclbench}" accept \
  --json "$out/report.json" --html "$out/report.html" --junit "$out/hosts.xml" \
  --good-hosts "$out/good-hosts" --bad-hosts "$out/bad-hosts" "$@"
