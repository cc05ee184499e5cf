#!/bin/sh
# Submit this from inside the job directory, with the engine's Python active: sbatch job.sbatch
# Add your site's --partition and --account. If time runs out, submit it again and it resumes.
#SBATCH --job-name=verseweave
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=8
#SBATCH --gpus-per-node=1
#SBATCH --mem=32G
#SBATCH --time=24:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=slurm-%j.out

exec python run.py
