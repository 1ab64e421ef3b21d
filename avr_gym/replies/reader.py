"""Reads the one action that a reply finally and plainly states. docs/replies.md gives the rules."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import ValidationError

from avr_gym.core.boxes import with_x_first
from avr_gym.core.errors import ActionError
from avr_gym.core.fields import Arguments
from avr_gym.core.limits import MAX_ACTION_CHARS, MAX_REPLY_CHARS
from avr_gym.replies import calls, lenient_json, thoughts, wording
from avr_gym.replies.calls import CUT_OFF, NOT_A_CALL, REFLECT, SUBMIT, Call
from avr_gym.replies.patterns import lazy
from avr_gym.replies.statements import ANSWER_TAGS, ANSWER_WRAPPERS, DRAFT_TAGS, PAPER_TAGS, Finder, Statement

_NO_ACTION = "The reply holds no action. Send one tool call or your answer, as JSON."
_NOT_PLAIN = "The reply does not plainly end on one answer. Send one tool call or your final answer alone, as JSON."
_REPLY_CUT_OFF = "The reply is cut off. Be briefer, and end with one whole action."
_CUT_MARK = "\n<answer>"

_MOST_WEIGHED = 32
_MOST_NESTED = 3
_LONGEST_COMPARED = 60
_ENDS_ON_ITS_ANSWER = lazy(r'[^<{]*+(?P<tag><answer>)(?P<body>\s*+(?:\{\s*+"|\d)[^<]*+)</answer>\s*+')
_LEADING_LIST = lazy(r"\s*+\[[^\]]*+\]?")
_LEADING_NAME = lazy(r"\s*+(?!call:|json\b)([\w.]++)(?!\()\s*+(?:<tool_sep>|:)?")
_FENCE = lazy(r"```\w*+")
_ELEMENT = lazy(r"<(?!(?:response|output|b|p|strong)>)\w[^<>|]*+>")
_LATEX_GROUP = lazy(r"\\(?:text\w*+|math\w++)\s?\{([^{}]*+)\}")
_NUMBERS = lazy(r"-?\d[\d \t,\n-]*+")
_EXPLANATION = lazy(
    r"(?<=\S)(?:[.!](?=\s)|[。！，（\n]|[:;](?=\s)|[ \t]++(?:\(|[-–—] |[✅✓✔]"
    r"|(?=because\b|since\b|as it\b|is (?:the )?correct\b))|—|です|입니다"
    r"|,(?= (?:the|an?|which|as|since|because|with)\b))"
)
_MORE_NUMBERS = lazy(r"(?<=\d)[ \t,]*+\n\s*+-?\d++(?![.)]\s)")
_NUMBERED_LIST = lazy(r"(?=[\s*]*?\n)[\s*]*+1[.)] ++\S|[\s*]*+1[.)] .*?\s2[.)] ", re.S)


class Parsed(NamedTuple):
    """A reply's call or, if it has none, what to fix. `ignored` counts the reply's other actions."""

    call: Call | None
    problem: str = ""
    ignored: int = 0


class _Reading(NamedTuple):
    """What a statement says, and where its value ends."""

    statement: Statement
    call: Call | None
    end: int
    problem: str = ""


class _Standing(NamedTuple):
    """The statement that counts so far."""

    reading: _Reading
    holds: bool
    """Whether it is plainly meant, and nothing contradicts it."""
    committed: bool
    """Whether an answer has been meant and not corrected, so that a different one would contradict it."""
    end: int
    """Where the words start that have not been weighed."""


def cut_off(text: str) -> str:
    """A reply that is known to have stopped early, marked so that nothing in it is read."""
    return thoughts.closed(text) + _CUT_MARK


class Parser:
    """Reads replies for one task.

    Args:
        answer_type: The task's answer, whose hooks say what a bare value means.
        tool_names: Every name that stands for an action, also those of tools that are off.
    """

    def __init__(self, answer_type: type[Arguments], tool_names: Iterable[str]) -> None:
        self._answer_type = answer_type
        self._tools = frozenset({*tool_names, SUBMIT, REFLECT})
        self._required = frozenset(answer_type.keys())
        self._keys = self._required | answer_type.model_fields.keys()
        fields = answer_type.model_fields
        self._fields = [name for name, field in fields.items() if field.is_required()] or list(fields)
        # Just these keys are an answer, unless one of them is also a word of a call.
        self._plain_keys = set(self._fields) if calls.KEYS.isdisjoint(self._fields) and self._required else None
        self._finder = Finder(self._required, self._tools)

    def parse(self, reply: str) -> Parsed:
        if len(reply) > MAX_REPLY_CHARS:
            return Parsed(None, f"The reply is longer than the limit of {MAX_REPLY_CHARS:,} characters.")
        if reply.endswith(_CUT_MARK):
            return Parsed(None, _REPLY_CUT_OFF)
        try:
            if call := self._usual(reply):
                return Parsed(call)
            said, unsettled = thoughts.split(reply)
            if not unsettled:
                call = self._usual(said) or self._after_prose(said)
                return Parsed(call) if call else self._read(said)
            return self._read_unsettled(said, unsettled)
        except ActionError as error:
            return Parsed(None, str(error))

    def _usual(self, text: str) -> Call | None:
        """The call of a text that is one number or plain JSON object, perhaps in a tag, and so needs no search."""
        text = text.strip()
        if text.startswith("<answer>") and text.endswith("</answer>"):
            text = text[len("<answer>") : -len("</answer>")].strip()
        elif text.startswith("<tool_call>{") and text.endswith("</tool_call>"):
            text = text[len("<tool_call>") : -len("</tool_call>")].strip()
        if text.isdecimal() and len(text) < 10:
            answer = self._answer_type.from_bare(int(text), announced=False)
            return Call(SUBMIT, answer) if answer and self._validated(answer) else None
        return self._plain_json(text)

    def _after_prose(self, text: str) -> Call | None:
        """The call of a text that ends on its only tag, and has no JSON before it, and so has nothing to weigh."""
        found = _ENDS_ON_ITS_ANSWER.fullmatch(text)
        if found and wording.is_meant(text, found.start("tag"), marked=True, label=None):
            return self._answer_in(found["body"], depth=0)
        return None

    def _plain_json(self, text: str) -> Call | None:
        if not (text.startswith("{") and text.endswith("}")):
            return None
        if len(text) > MAX_ACTION_CHARS:
            if lenient_json.object_end(text, 0, len(text)) == (len(text), True):
                lenient_json.check_length(text)
            return None  # It is several objects, perhaps with prose between them.
        try:
            found = lenient_json.strict_loads(text)
        except ValueError:
            return None
        if found.keys() == self._plain_keys:
            return Call(SUBMIT, self._as_answer(found))
        return self._from_json(found) if "name" in found or not self._required.isdisjoint(found) else None

    def _read_unsettled(self, said: str, unsettled: str) -> Parsed:
        """In a thought that is never closed, only a whole tag at the very end counts."""
        last = self._finder.tagged(thoughts.without_asides(unsettled))[-1:]
        if last and last[0].whole and not wording.plain(unsettled[last[0].end :]).strip():
            return self._read(f"{said}\n{unsettled}")
        if not said.strip():
            return Parsed(None, "The reply ends inside its reasoning. End that, then send one action.")
        return self._read(said, afterthought=unsettled)

    def _read(self, text: str, afterthought: str = "", depth: int = 0) -> Parsed:
        visible = thoughts.without_asides(text)
        if not depth and (answer := self._bare(visible, announced=False)) is not None:
            end = len(visible.rstrip())
            whole = _Reading(Statement("label", 0, end, visible), Call(SUBMIT, answer), end)
            stands = self._left_standing(text[end:] + afterthought, whole)
            return Parsed(whole.call) if stands else Parsed(None, _NOT_PLAIN)
        statements = self._statements(visible)
        ignored = max(0, sum(statement.form not in ("label", "fence") for statement in statements) - 1)
        earlier, latest = statements[:-_MOST_WEIGHED], statements[-_MOST_WEIGHED:]
        weighed = [statement for statement in earlier if statement.marked][-1:] + latest
        readings = [self._reading(statement, depth) for statement in weighed]
        readings = [reading for reading in readings if reading.call or reading.statement.form != "fence"]
        if not readings:
            return Parsed(None, _NO_ACTION)
        final, holds = self._final(f"{text}\n{afterthought}", visible, readings)
        if final.call and not holds:
            return Parsed(None, _NOT_PLAIN, ignored)
        return Parsed(final.call, final.problem, ignored)

    def _statements(self, text: str) -> list[Statement]:
        found: list[Statement] = []
        position = 0
        for tagged in self._finder.tagged(text):
            # Prose before a tag never counts, so it is searched only for the JSON that the tag outranks.
            if text.find("{", position, tagged.start) >= 0:
                found += self._finder.in_prose(text, position, tagged.start)
            found.append(tagged)
            position = tagged.end
        return [*found, *self._finder.in_prose(text, position, len(text))]

    def _final(self, text: str, visible: str, readings: list[_Reading]) -> tuple[_Reading, bool]:
        """The statement that stands at the end, and whether it is plainly meant.

        Args:
            text: All that was said. Asides and an afterthought state nothing, but they can take an answer back.
            visible: The same without those.
            readings: Its statements, in order.
        """
        first = readings[0]
        plain = self._is_plain(visible, first)
        standing = _Standing(first, plain, plain, first.end)
        for later in readings[1:]:
            standing = self._weighed(standing, text[standing.end : later.statement.start], later, visible)
        final = standing.reading
        if final.call is None or self._is_tool(final):
            return final, standing.holds
        return final, standing.holds and self._left_standing(text[standing.end :], final)

    def _weighed(self, standing: _Standing, between: str, later: _Reading, visible: str) -> _Standing:
        """What stands after one more statement. The rules are those of part 3 of the manual's page, in order."""
        earlier = standing.reading
        plain, corrected = self._is_plain(visible, later), wording.corrects(between)
        outranked = earlier.statement.marked and not later.statement.marked

        # A tagged tool call gives way only to a tag, or to a plain correction.
        if outranked and self._is_tool(earlier) and not (plain and corrected):
            return standing._replace(end=later.end)

        # What was corrected, never meant, or no answer gives way to the next statement.
        committed = standing.committed or self._shares_a_sentence(visible, earlier, between)
        if corrected or not (committed and self._is_answer(earlier)):
            return _Standing(later, plain, plain, later.end)

        # After a tagged answer, JSON is a quotation, but another answer that is announced contradicts it.
        doubted, agrees = self._doubted(between, earlier), self._same(earlier.call, later.call)
        announced = later.statement.label is not None
        if outranked and not doubted:
            contradicts = (announced or later.statement.form == "boxed") and self._is_answer(later) and not agrees
            harmless = wording.only_explains(between, earlier.statement.body[:_LONGEST_COMPARED])
            end = standing.end if later.statement.form == "label" else later.end
            return _Standing(earlier, standing.holds and harmless and not contradicts, True, end)

        # An answer replaces a different one only with a sign that it should.
        lead = _strength(later) - _strength(earlier)
        concluded = wording.concludes(between + later.statement.name) and (lead == 0 or doubted)
        replaces = lead > 0 or concluded or (doubted and announced and lead == 0) or self._is_tool(later)
        return _Standing(later, plain and (replaces or (agrees and standing.holds)), True, later.end)

    def _left_standing(self, after: str, answer: _Reading) -> bool:
        """Whether all that follows the final answer is known to be harmless."""
        after = wording.without_caveat(after)
        if not after.strip():
            return True
        statement = answer.statement
        # A bare block or an "I pick 2" in the middle of a reply is more often a working step than the answer.
        if statement.form == "fence" and statement.label is None:
            return False
        if statement.form == "label" and statement.name.startswith("I"):
            return wording.ends_the_reply(after)
        stated = statement.body[:_LONGEST_COMPARED]
        return wording.only_explains(after, stated) and not self._doubted(after, answer)

    def _is_plain(self, text: str, reading: _Reading) -> bool:
        """Whether a statement's own sentence leaves it meant. A tool costs only a step, so less is asked of a call."""
        statement, is_tool = reading.statement, self._is_tool(reading)
        if is_tool and statement.form not in ("json", "python"):
            return True
        names_submit = statement.form == "named" or f'"{SUBMIT}"' in statement.body
        marked = statement.marked or is_tool or names_submit
        meant = wording.is_meant(text, statement.start, marked=marked, label=statement.label)
        return meant and (statement.form == "label" or wording.goes_on_plainly(text, reading.end, marked=marked))

    def _shares_a_sentence(self, text: str, earlier: _Reading, between: str) -> bool:
        """Whether a statement that is meant leads on to the next, as in "this fits, and so does that"."""
        start, marked, label = earlier.statement.start, earlier.statement.marked, earlier.statement.label
        return not wording.ends_a_sentence(between) and wording.is_meant(text, start, marked=marked, label=label)

    def _doubted(self, after: str, answer: _Reading) -> bool:
        """Whether the words after an answer may take it back, or end on another."""
        stated = answer.statement.body[:_LONGEST_COMPARED]
        for sentence in wording.sentences(after):
            if wording.casts_doubt(sentence, stated):
                return True
            for value in wording.offered_values(sentence):
                other = self._bare(value, announced=False)
                if other is not None and not self._same(answer.call, Call(SUBMIT, other)):
                    return True
        return False

    def _reading(self, statement: Statement, depth: int) -> _Reading:
        try:
            if statement.form == "label":
                answer, length = self._value(statement.body)
                if answer is None:
                    raise ActionError(_NOT_PLAIN)
                statement = statement._replace(body=statement.body[:length])
                return _Reading(statement, Call(SUBMIT, answer), statement.end + length)
            return _Reading(statement, self._call(statement, depth), statement.end)
        except ActionError as error:
            return _Reading(statement, None, statement.end, str(error))

    def _call(self, statement: Statement, depth: int) -> Call:
        form, name, body = statement.form, statement.name, statement.body
        if form == "tag":
            return self._from_tag(statement, depth)
        if not statement.whole:
            raise ActionError(CUT_OFF)
        if form == "json":
            return self._from_json(lenient_json.loads(body))
        if form == "boxed":
            body = body.replace("\\{", "{").replace("\\}", "}").replace("\\_", "_")
            return self._answer_in(f"{{{body}}}" if re.match(r'\s*+"\w++"\s*+:', body) else body, depth)
        if form == "fence":
            if (answer := self._bare(body, announced=False)) is None:
                raise ActionError(_NO_ACTION)
            return Call(SUBMIT, answer)
        if form == "python":
            return self._tidied(calls.from_python(name, body))
        call = calls.from_elements(name, body)
        # Inkling names the tool twice: before the JSON, and in it.
        if isinstance(call.arguments, dict) and call.arguments.get("name") == call.name and "name" not in self._keys:
            return self._from_json(call.arguments)
        return self._tidied(call)

    def _from_tag(self, statement: Statement, depth: int) -> Call:
        """A stop sequence swallows the closing tag, so a body that is whole in itself counts without it."""
        tag, body = statement.name, statement.body
        if tag in PAPER_TAGS:
            box = _LEADING_LIST.match(body)
            return Call(tag, {"bbox": lenient_json.loads(box[0])} if box else {})
        if not statement.whole and (not body.strip() or body.rstrip().endswith((",", "<", "</"))):
            raise ActionError(CUT_OFF)
        if tag in ANSWER_TAGS:
            return self._answer_in(body, depth)
        if tag in DRAFT_TAGS:
            call = self._answer_in(body, depth)
            return Call(REFLECT, {"draft": call.arguments}) if call.name == SUBMIT else call
        if tag != "tool_call":
            return self._tidied(calls.from_elements(tag, body))
        return self._from_call_tag(statement, depth)

    def _from_call_tag(self, statement: Statement, depth: int) -> Call:
        body = statement.body
        named = _LEADING_NAME.match(body)
        if named and (statement.whole or body[named.end() :].strip()):
            return self._tidied(calls.from_elements(named[1], _FENCE.sub("", body[named.end() :])))
        found = list(self._finder.in_prose(body, 0, len(body)))
        if not found or found[-1].form not in ("json", "named", "python", "elements"):
            raise ActionError(NOT_A_CALL)
        call = self._call(found[-1], depth)
        if call.name == SUBMIT and (len(found) > 1 or REFLECT in body[: found[-1].start]):
            raise ActionError(NOT_A_CALL)
        return call

    def _answer_in(self, body: str, depth: int) -> Call:
        """The action in a tag or a box."""
        if "<" not in body and depth < _MOST_NESTED and (call := self._plain_json(body.strip())):
            return call
        if (answer := self._bare(body, announced=True)) is not None:
            return Call(SUBMIT, answer)
        parsed = self._read(body, depth=depth + 1) if depth < _MOST_NESTED else Parsed(None, _NOT_PLAIN)
        if parsed.call:
            return parsed.call
        if parsed.problem != _NO_ACTION:
            raise ActionError(parsed.problem)
        body = body.lstrip()
        if body.startswith("{"):
            return self._from_json(lenient_json.loads(body))
        answer, length = self._value(body)
        if answer is None:
            keys = ", ".join(f'"{name}"' for name in self._fields)
            raise ActionError(f"The answer is not one valid value. Send it as a JSON object with {keys}.")
        head = _Reading(Statement("label", 0, length, body[:length]), Call(SUBMIT, answer), length)
        if not self._left_standing(body[length:], head):
            raise ActionError(_NOT_PLAIN)
        return Call(SUBMIT, answer)

    def _from_json(self, found: dict[str, Any]) -> Call:
        return self._tidied(calls.from_json(found, self._tools, self._keys))

    def _tidied(self, call: Call) -> Call:
        """A call without the wrappers and ornaments that models put on its arguments."""
        given = calls.unwrapped(call.arguments, self._keys)
        if call.name == SUBMIT:
            return Call(SUBMIT, self._as_answer(given))
        if call.name == REFLECT and isinstance(given, dict) and "draft" in given:
            return Call(REFLECT, given | {"draft": self._as_answer(given["draft"])})
        if call.name == REFLECT and not (isinstance(given, dict) and self._required.isdisjoint(given)):
            return Call(REFLECT, {"draft": self._as_answer(given)})
        return Call(call.name, with_x_first(given) if isinstance(given, dict) else given)

    def _as_answer(self, given: Any) -> Any:
        if isinstance(given, dict) and self._required.isdisjoint(given):
            given = next((given[key] for key in ANSWER_WRAPPERS if key in given), given)
        if isinstance(given, str) and given.lstrip().startswith("{"):
            given = lenient_json.loads(given)
        if isinstance(given, dict):
            return self._answer_type.tidied(with_x_first(given))
        if isinstance(given, str):
            answer = self._bare(given, announced=True)
        else:
            answer = self._answer_type.from_bare(given, announced=True)
        return given if answer is None else answer

    def _value(self, words: str) -> tuple[Any, int]:
        """The answer that some words start with, or None, and its length. Only an explanation may follow it."""
        start = len(words) - len(words.lstrip(" \t\n*:"))
        if _NUMBERED_LIST.match(words):
            return None, 0
        if words.startswith("[", start):
            ends = [lenient_json.bracket_end(words, start, len(words))[0]]
        else:
            paragraph, explanation = words.find("\n\n", start), _EXPLANATION.search(words, start)
            ends = [len(words) if paragraph < 0 else paragraph, *([explanation.start()] if explanation else [])]
        for end in ends:
            answer = self._bare(words[start:end], announced=True)
            if answer is None:
                continue
            # Numbers on the next line belong to a list of numbers, which must not be read without them.
            cut_short = _MORE_NUMBERS.match(words, end) and any(isinstance(value, list) for value in answer.values())
            if not cut_short and wording.goes_on_plainly(words, end):
                return answer, end
        return None, 0

    def _bare(self, text: str, announced: bool) -> Any:
        """The valid arguments of an answer that a text gives without naming its fields, or None."""
        for value in _values(text):
            answer = self._answer_type.from_bare(value, announced)
            if answer is not None and self._validated(answer):
                return answer
        return None

    def _validated(self, arguments: Any) -> Arguments | None:
        try:
            return self._answer_type.model_validate(arguments)
        except ValidationError:
            return None

    def _is_tool(self, reading: _Reading) -> bool:
        """Whether it is a call that cannot end the episode. A task may have names of its own for `submit`."""
        if reading.call is None or reading.call.name == SUBMIT:
            return False
        return reading.call.name == REFLECT or self._validated(reading.call.arguments) is None

    def _is_answer(self, reading: _Reading) -> bool:
        return bool(reading.call and not self._is_tool(reading) and self._validated(reading.call.arguments))

    def _same(self, first: Call | None, second: Call | None) -> bool:
        """Whether two calls give one answer, whatever their optional fields."""
        a, b = (self._validated(call.arguments) if call else None for call in (first, second))
        return a is not None and b is not None and all(getattr(a, name) == getattr(b, name) for name in self._fields)


def _strength(reading: _Reading) -> int:
    return 2 if reading.statement.marked else int(reading.statement.label is not None)


def _values(text: str) -> Iterator[Any]:
    """What a text may be as a bare value: JSON, rows of whole numbers, or its words. One in a tag is not bare."""
    if len(text.strip()) > MAX_ACTION_CHARS or _ELEMENT.search(text):
        return
    text = wording.plain(_LATEX_GROUP.sub(r"\1", text)).strip().removesuffix(".").rstrip("。!").strip()
    if not text or (text.startswith("{") and not text.strip("{ }").isdecimal()):
        return
    if text[0] in "[\"'-0123456789" and "#" not in text and "//" not in text:
        with suppress(ActionError):
            yield lenient_json.loads(text)
    # As a number, a row of digits such as 012 would lose its zero.
    if _NUMBERS.fullmatch(text) and not re.search(r"\b0\d", text):
        with suppress(ValueError):
            rows = [[int(cell) for cell in line.replace(",", " ").split()] for line in text.splitlines()]
            if len(rows) > 1 or len(rows[0]) > 1:
                yield rows if len(rows) > 1 else rows[0]
    yield text
