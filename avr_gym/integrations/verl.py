"""A multi-turn agent loop for verl, which plays the rows of `avr-gym export --format verl-agent` with their tools."""

from typing import Any
from uuid import uuid4

from avr_gym import Session, UserError
from avr_gym.core.errors import needs_extra
from avr_gym.core.messages import Message
from avr_gym.integrations.puzzles import figures
from avr_gym.replies import cut_off
from avr_gym.verl import row_settings

with needs_extra("verl"):
    from verl.experimental.agent_loop.agent_loop import AgentLoopBase, AgentLoopOutput
    from verl.utils.profiler import simple_timer


class PuzzleLoop(AgentLoopBase):
    """One rollout. The model's tokens are kept as it wrote them, and the environment's are masked.

    Args:
        native_tools: Whether the chat template gets the tools' schemas, and results in the role `tool`.
        max_reply_tokens: The most tokens of one reply. By default, all that are left of the response.
    """

    def __init__(self, *args: Any, native_tools: bool = True, max_reply_tokens: int | None = None, **kwargs: Any):
        super().__init__(*args, **kwargs)
        self._native_tools, self._max_reply_tokens = native_tools, max_reply_tokens

    async def run(self, sampling_params: dict[str, Any], **row: Any) -> AgentLoopOutput:
        settings = row_settings(row["extra_info"])
        session = Session.from_id(row["reward_model"]["ground_truth"], (), row["data_source"], **settings)
        system = [message for message in row["raw_prompt"] if message["role"] == "system"]
        tools, room = session.tool_schemas if self._native_tools else None, self.rollout_config.response_length
        chat = system + self._chat(session)
        self._assert_mm_supported(bool(_images(chat)))
        tokens = await self.ct_build_initial_tokens(chat, tools=tools, images=_images(chat))
        if len(tokens) >= self.rollout_config.prompt_length:
            # verl would cut it from the left, where the instructions are.
            raise UserError(f"the prompt of {row['data_source']} does not fit in data.max_prompt_length")
        mask: list[int] = []
        logprobs, request_id, ran_out = None, uuid4().hex, False
        times: dict[str, float] = {}
        extra: dict[str, Any] = {}
        while True:
            most = min(room - len(mask), self._max_reply_tokens or room)
            with simple_timer("generate_sequences", times):
                output = await self.server_manager.generate(
                    request_id=request_id,
                    prompt_ids=tokens,
                    sampling_params=sampling_params | {"max_tokens": most},
                    image_data=_images(chat),
                    mm_processor_kwargs=self._get_mm_processor_kwargs(),
                )
            # A rollout may span several versions of the weights. It began with the first reply's.
            extra |= output.extra_fields | {key: extra[key] for key in extra.keys() & {"min_global_steps"}}
            written: list[float] | None = (logprobs or []) if output.log_probs else None
            merged, mask, logprobs = await self.ct_merge_assistant_token(
                tokens, output.token_ids, mask, written, output.log_probs or None
            )
            tokens = merged.token_ids
            with simple_timer("tool_calls", times):
                session.reply(self._reply(output, most))
            if session.done:
                break
            longer = system + self._chat(session)
            merged, *aligned = await self.ct_merge_context_msg(longer[:-1], longer, tokens, mask, logprobs, tools=tools)
            if ran_out := len(aligned[0]) >= room:
                break
            chat, tokens, (mask, logprobs) = longer, merged.token_ids, aligned
        numbers, start = figures(session), len(tokens) - len(mask)
        # verl needs the same keys in every row of a batch, which may mix families.
        logged = {name: numbers[name] for name in ("answered", "steps", "tool_calls")}
        logged |= {"acc": numbers["correct"], "ran_out": float(ran_out)}
        return AgentLoopOutput(
            prompt_ids=tokens[:start],
            response_ids=tokens[start:],
            response_mask=mask,
            response_logprobs=logprobs or None,
            routed_experts=output.routed_experts,
            multi_modal_data={"images": _images(chat)} if _images(chat) else {},
            mm_processor_kwargs=self._get_mm_processor_kwargs(),
            reward_score=numbers["reward"],
            num_turns=len(chat) - len(system) + 1,
            metrics=times,
            extra_fields=extra | {"reward_extra_info": logged},
        )

    def _chat(self, session: Session) -> list[Message]:
        """A template for text alone takes each content as a string."""
        messages = session.messages(result_role="tool" if self._native_tools else "user")
        for message in messages:
            if all(part["type"] == "text" for part in message["content"]):
                message["content"] = "".join(part["text"] for part in message["content"])
        return messages

    def _reply(self, output: Any, most: int) -> str:
        """verl's servers call a reply completed also if it met the limit, so its length must tell."""
        ids = output.token_ids
        has_end = bool(ids) and ids[-1] in self.tokenizer.all_special_ids
        text = self.tokenizer.decode(ids[:-1] if has_end else ids)
        return cut_off(text) if output.stop_reason == "aborted" or (len(ids) >= most and not has_end) else text


def _images(chat: list[Message]) -> list[Any] | None:
    parts = [part for message in chat if not isinstance(message["content"], str) for part in message["content"]]
    return [part["image"] for part in parts if part["type"] == "image"] or None
