# GRPO on all seven Raven layouts, for one GPU, from the model of gpu-sft, which brings its prompt and settings along.
# That model solves most puzzles on every try, so the curriculum looks for the levels on which it does not.
model: runs/sft
env_settings:
  layouts: null
curriculum: adaptive
freeze: vision_tower
grpo:
  max_steps: 100
  num_generations: 8
  per_device_train_batch_size: 256
  max_completion_length: 256
  learning_rate: 5.0e-5
  lr_scheduler_type: linear
  warmup_steps: 5
  logging_steps: 2
  save_steps: 50
