# GRPO with tools, on one machine with 8 GPUs. docs/integrations/verl.md has the command.
hydra:
  searchpath: [pkg://verl.trainer.config]
defaults: [ppo_trainer, _self_]

algorithm:
  adv_estimator: grpo
data:
  train_files: for-verl/train.parquet
  val_files: for-verl/val.parquet
  train_batch_size: 128
  max_prompt_length: 6144
  # This holds every reply, and every picture that a tool returns.
  max_response_length: 12288
  filter_overlong_prompts: false
actor_rollout_ref:
  model:
    path: Qwen/Qwen3-VL-4B-Instruct
  actor:
    ppo_mini_batch_size: 32
    ppo_micro_batch_size_per_gpu: 1
    optim:
      lr: 1.0e-6
  rollout:
    name: vllm
    n: 8
    tensor_model_parallel_size: 1
    log_prob_micro_batch_size_per_gpu: 1
    agent:
      agent_loop_config_path: examples/verl/loops.yaml
trainer:
  # verl's default also logs to Weights & Biases.
  logger: [console]
  project_name: avr-gym
  experiment_name: grpo
  n_gpus_per_node: 8
  nnodes: 1
  total_epochs: 1
  test_freq: 20
  save_freq: 20
ray_kwargs:
  ray_init:
    include_dashboard: false
    runtime_env:
      # The datasets library would report each load of a local file to its makers.
      env_vars: { HF_UPDATE_DOWNLOAD_COUNTS: "0" }
