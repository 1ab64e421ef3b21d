"""Finds and loads the models that run in this process."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from avr_gym.core.errors import UserError, needs_extra

ADAPTER_CONFIG = "adapter_config.json"


def check_folder(name: str) -> str:
    """The name to load. What can only be a path, and holds no model, is refused before the hub is asked for it."""
    path = Path(name).expanduser()
    if path.is_dir():
        if not any((path / config).is_file() for config in ("config.json", ADAPTER_CONFIG, "modules.json")):
            raise UserError(f"{path} holds no model: it has no config.json")
        return str(path)
    if name.startswith(("/", ".", "~")) or name.count("/") > 1:
        raise UserError(f"{path}: no such model folder")
    return name


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Wrap the loading of a model, so that one which is missing or damaged gives one line."""
    with needs_extra("train"):
        import safetensors
        import transformers

        transformers.logging.disable_progress_bar()
        try:
            yield
        except UserError:
            raise
        # torch reports a device that it was built without by an assertion.
        except (AssertionError, OSError, RuntimeError, ValueError, safetensors.SafetensorError) as error:
            cause = str(error).strip().partition("\n")[0]
            hint = "" if Path(name).is_dir() else "it is no folder here, and from the hub: "
            raise UserError(f"cannot load hf/{name}: {hint}{cause}") from None


def load_processor(name: str, revision: str | None = None, **options: Any) -> Any:
    """A model's processor or, if it reads text only, its tokenizer.

    Args:
        name: A folder, or a name on the Hugging Face hub.
        revision: A branch or commit on the hub.
        **options: Those of `from_pretrained`.
    """
    with loading(name):
        from transformers import AutoProcessor, AutoTokenizer

        auto = AutoProcessor if _takes_images(name, revision) else AutoTokenizer
        return auto.from_pretrained(name, revision=revision, trust_remote_code=False, **options)


def load_model(name: str, revision: str | None = None, **options: Any) -> Any:
    """A transformers model, for evaluation or training. A LoRA folder loads onto its base.

    Args:
        name: A folder, or a name on the Hugging Face hub.
        revision: A branch or commit on the hub.
        **options: Those of `from_pretrained`.
    """
    with loading(name):
        from transformers import AutoModelForCausalLM, AutoModelForImageTextToText

        auto = AutoModelForImageTextToText if _takes_images(name, revision) else AutoModelForCausalLM
        return auto.from_pretrained(name, revision=revision, trust_remote_code=False, **options)


def _takes_images(name: str, revision: str | None) -> bool:
    from transformers import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING, AutoConfig

    adapter = Path(name) / ADAPTER_CONFIG
    base = json.loads(adapter.read_bytes())["base_model_name_or_path"] if adapter.is_file() else name
    config = AutoConfig.from_pretrained(base, revision=revision, trust_remote_code=False)
    return type(config) in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
