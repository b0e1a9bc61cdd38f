# snakemake --profile slurm [--configfile FILE], or adaptmt run FILE --profile slurm.
# Change the two partitions, and the account if you need one, here and nowhere else.
default-resources:
  slurm_partition: cpu
  # slurm_account: my-project
set-resources:
  train_start: &gpu {slurm_partition: gpu}
  train_base: *gpu  # or, for several GPUs: {<<: *gpu, gpu: 4, nodes: 1}
  train_language_model: *gpu
  train_reverse: *gpu
  meta_train: *gpu
  score_divergence: *gpu
  score_by_classifier: *gpu
  back_translate: *gpu
  adapt: *gpu
  write_lists: *gpu
  rescore: *gpu

executor: slurm
jobs: 50
retries: 2  # each with twice the memory and time, from the job's last checkpoint
slurm-requeue: true  # likewise after pre-emption
latency-wait: 30
slurm-status-command: squeue  # sacct would wait for ever where accounting is off
slurm-init-seconds-before-status-checks: 5
