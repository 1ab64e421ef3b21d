# LoRA on a pretrained VLM that is small enough to try on a CPU. Both stages read this file:
#   avr-gym train sft smolvlm-lora --out runs/smolvlm-sft
#   avr-gym train grpo smolvlm-lora --set model=runs/smolvlm-sft --out runs/smolvlm-grpo
env: OddOneOut-v0
env_settings:
  tools: [zoom, reflect]
  max_steps: 4
  prompt: Find the odd item. Give its box and the features in which it differs.
  exact_prompt: true
model: HuggingFaceTB/SmolVLM-256M-Instruct
processor:
  do_image_splitting: false # One tile of 64 tokens an image, in place of seventeen.
lora:
  r: 16
  lora_alpha: 32
  target_modules: .*text_model.*(q|k|v|o|gate|up|down)_proj
max_tokens: 128
teacher:
  tools: always
sft:
  max_steps: 500
  per_device_train_batch_size: 1
  gradient_accumulation_steps: 8
  learning_rate: 1.0e-3
  warmup_steps: 0.05
  logging_steps: 5
  save_steps: 50
grpo:
  max_steps: 200
  num_generations: 4
  per_device_train_batch_size: 4
  gradient_accumulation_steps: 4
  max_completion_length: 640
  learning_rate: 2.0e-5
  logging_steps: 1
  save_steps: 20
