# GRPO on levels that cpu-sft-suite never showed. Above level 0, only on Raven are some of that model's rollouts of a
# puzzle right and some wrong. This layout has the most successes and the shortest replies. The gain is small, and the
# model forgets much of the other layouts: see docs/results.md.
model: runs/suite
mixture:
  - env: RavenFair-v0
    settings: {layouts: singleton_center, prompt: Give the missing panel., max_steps: 1}
env_settings:
  tools: []
  exact_prompt: true
curriculum:
  kind: adaptive # `--set curriculum=uniform` gives the same levels equal shares.
  lowest: 1
freeze: vision_tower
optimizer: muon
grpo:
  max_steps: 150
  num_generations: 8
  per_device_train_batch_size: 32
  gradient_accumulation_steps: 4
  max_completion_length: 56 # A whole reply has 53 tokens.
  temperature: 1.5 # The model is sure of its wrong answers, and at 1 it seldom tries another.
  bf16: auto
  learning_rate: 1.0e-3
  lr_scheduler_type: linear
  warmup_steps: 3
  logging_steps: 10
  save_steps: 50
