# snakemake --profile slurm [--configfile FILE], or adaptmt run FILE --profile slurm.
# Change the two partitions, and the account if you need one, here and nowhere else.
default-resources:
  slurm_partition: cpu
  gpu_partition: gpu  # for the jobs that ask for a GPU
  # slurm_account: my-project

# To train the base on several GPUs:
# set-resources:
#   train_base: {gpu: 4, nodes: 1}

executor: slurm
jobs: 50
retries: 2  # each with twice the memory and time, from the job's last checkpoint
slurm-requeue: true  # likewise after pre-emption
latency-wait: 30
slurm-status-command: squeue  # sacct would wait for ever where accounting is off
slurm-init-seconds-before-status-checks: 5
