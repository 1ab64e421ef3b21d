# GRPO on levels that cpu-sft-suite never showed. Above level 0, only on Raven are some of that model's rollouts of a
# puzzle right and some wrong, and `singleton_center` has the most successes and the shortest replies. The other rows
# rehearse level 0, which the model would forget without them. The gain is small: see docs/results.md.
model: runs/suite
mixture:
  - env: RavenFair-v0
    weight: 10
    settings: {layouts: singleton_center, difficulty: [1, 3], prompt: Give the missing panel.}
  - env: RavenFair-v0
    weight: 4
    settings: {difficulty: 0, prompt: Give the missing panel.}
  - env: Folding-v0
    settings: {difficulty: 0, prompt: Unfold the sheet.}
  - env: LongMatrix-v0
    settings: {difficulty: 0, prompt: Give the missing values.}
env_settings:
  tools: []
  max_steps: 1
  exact_prompt: true
curriculum: adaptive # `--set curriculum=uniform` gives the same levels equal shares.
freeze: vision_tower
optimizer: muon
grpo:
  max_steps: 150
  num_generations: 8
  per_device_train_batch_size: 32
  gradient_accumulation_steps: 4
  max_completion_length: 216 # Enough for a 3x3 grid.
  temperature: 1.5 # The model is sure of its wrong answers, and at 1 it seldom tries another.
  bf16: auto
  learning_rate: 1.0e-3
  lr_scheduler_type: linear
  warmup_steps: 3
  logging_steps: 10
  save_steps: 50
