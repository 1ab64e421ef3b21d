# GRPO on the levels that cpu-sft-suite never showed. The model brings its mixture along, and the curriculum keeps each
# family where its rollouts disagree. `--set curriculum=uniform` gives the same levels equal shares.
model: runs/suite
curriculum:
  kind: adaptive
  lowest: 1
freeze: vision_tower
grpo:
  max_steps: 200
  num_generations: 4
  per_device_train_batch_size: 16
  gradient_accumulation_steps: 4 # TRL sorts a step's 64 rollouts into these parts by length, which saves padding.
  max_completion_length: 512 # For a whole rollout, with the tools' images.
  learning_rate: 1.0e-4
  lr_scheduler_type: linear
  warmup_steps: 5
  logging_steps: 5
  save_steps: 50
