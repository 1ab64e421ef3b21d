"""What the words around a statement do to it. They can only stop it from being read: none of them makes an answer."""

import re
from collections.abc import Iterator

from avr_gym.replies.patterns import lazy
from avr_gym.replies.vocabulary import DESCRIBING, LINKING, all_known

_LOOK_AROUND = 300
_SHORT_SENTENCE_WORDS = 6
_HEADING_WORDS = 3


def _any(words: str, *anywhere: str) -> re.Pattern[str]:
    """A search for whole words, and for patterns that need no boundary, as in scripts without spaces."""
    return lazy("|".join([rf"\b(?=\w)(?:{words})(?!\w)", *anywhere]), re.I)


_MARKUP = lazy(
    r"<[|｜][^<>\n]{1,40}+>|</?[\w:]{1,30}+\|?>|</[^<>\n]{1,30}+>|\[(?:TOOL_CALLS|END FINAL RESPONSE)\]|```\w*+"
    r"|\\(?:text\w*+|math\w++|displaystyle|left|right|[()\[\],;! ])|[*$`]"
)
_SENTENCE_END = lazy(r"(?<=[.!?])(?<!\be\.g\.)(?<!\.\.)\s|(?<=[。！？])|\n")
_LIST_NUMBER = lazy(r"^[ \t]*+\d++[.)] (?=\S)", re.M)

_CORRECTIONS = (
    r"wait|actually|oops|sorry|correction|corrected(?=:)"
    r"|rather(?! than)|instead(?! of)|scratch that|strike that|never ?mind|I meant?"
    r"|on (?:second|closer|reflection)|take (?:that|it|this) back|retract\w*|withdraw\w*|disregard|ignore|hold on"
    r"|chang\w+ (?:my|that|it|to)|make (?:that|it)"
    r"|(?:no|nope|nah|edit|update|nein|non|nee|nej|nie|não)(?=\s*+(?:[,.:;!—–]|- |\Z))"
    r"|espera|attends|attendez|warte|aspetta|en realidad|en fait|eigentlich|нет|стоп"
)
_CORRECTS = _any(_CORRECTIONS, "不对|不對|等等|等一下|更正|いや|待って|아니")
_CONCLUDES = _any(
    r"so(?! (?:does|is|do))|therefore|thus|hence|final|finally|missing|conclusion|result|output|submit\w*",
    "所以|因此|最终",
)
_NEW_CLAUSE = _any(rf"so|therefore|thus|hence|but|finally|{_CORRECTIONS}", "[;；]|所以|因此|但是")

# Before a statement.
_QUOTES = _any(
    r"(?:for|an|as an) (?:example|instance)|e\.g\.|such as|template|placeholder|an answer|ejemplo|exemple|beispiel"
    r"|(?:format|form|syntax) (?:is|would be|should be)|(?:something|reply|respond|answers?)(?: \w+){0,2} like"
    r"|(?:you|they|user|prompt|instructions?|task|someone) (?:said|says?|wrote|asks?|claims?|suggest\w*|wants?)"
    r"|I was (?:told|asked) to|I would (?:write|reply|send)|например",
    r"^\W*+(?:(?:the )?(?:expected |output |answer )?format|example|sample|schema|use)\b",
    "例如|比如|示例|格式[是为如]|例えば",
)
_SUPPOSES = _any(
    r"if(?! I (?:must|have to|had to))|unless|suppos\w+|assum\w+|whether|were|otherwise|either|alternative\w*"
    r"|might|could(?!n't| not)|may|maybe|perhaps|would(?! (?:be|look like|contain)\b)|answer would|in case|alone"
    r"|nobody|no one|tempt\w+|naive\w*|originally|initially|at first|earlier"
    r"|previous(?:ly| answer| reply)|I (?:first )?(?:thought|said|considered|was going)"
    r"|before (?:I|answering|submitting)"
    r"|please|(?:once|when|after) (?:you|I (?:see|have|get))|not (?:true|the case|sure (?:that|if))"
    r"|(?:wrong|mistake) to"
    r"|si|wenn|falls|quizás?|tal vez|talvez|peut-être|vielleicht|forse|если|возможно|может",
    r"^\W*+(?:is|are|should|shall|can|had|does|do|what about|how about|why)\b",
    "如果|假如|假设|若|可能|也许|或许|もし|たぶん|만약|아마",
)
_DENIES = lazy(
    r"(?:(?:\b(?:not|never|cannot|no way|wrong|incorrect|reject\w*|rul\w+ out|eliminat\w+|exclud\w+|except|unlike"
    r"|instead of|rather than|doubt|false|unlikely|runner-up|nicht|pas|no es|não|не)\b|n['’]t\b)[^,，\n]{0,40}+"
    r"|不[是选会要能].{0,12}+|(?:\b(?:or|nor|vs|oder|ou|или)\b|或者?)\W*+)\Z",
    re.I,
)
_HESITATES = _any(
    r"probably|possibl[ey]|tentative\w*|preliminary|provisional\w*|lean\w*|for now|so far|(?<!best )guess"
    r"|(?:for|in) (?:row|column|example) \d"
)
_TRIES = _any(
    r"draft\w*|reflect\w*|input is|(?:panel|option) [1-8](?: is)?(?=\W*+\Z)|candidate|consider\w*|try|trying|test"
    r"|testing|(?:let me|let's|to|will) (?:check|verify)"
)
_RANKS = "final|corrected|correct|right|best|real|actual|true|revised|updated|only|most likely|endgültige|richtige"
_NAMES_THE_OUTCOME = _any(
    r"answer|solution|result|output|final|missing|json|correct(?:ed)?|best|belongs|complet\w++|odd|outlier|stands out"
    r"|respuesta|resposta|réponse|antwort|risposta|ответ",
    r"答案|答え|정답|所以|因此|最终|, then\s*+\Z",
)
_HANDS_OVER = lazy(
    r"(?:[^\w\s]|[^\0-ɏ]|\b(?:is|are|be|by|gives|get|leaves|so|thus|hence|therefore|then|finally"
    r"|submit|es|é|est|ist|è))"
    r"\s*+\Z",
    re.I,
)
_OPENS_WITH_A_REASON = lazy(
    r"\W*+(?:since|because|as|given|based|after|from|according"
    r"|(?:look|compar|follow|combin|consider|analy[sz]|hav|apply)ing)\b",
    re.I,
)
_A_PART = _any(
    r"(?:row|column|step|panel) (?:\d|one|two)|(?:first|second|top|middle|left)(?: \w++)? (?:row|column|panel|best)"
    r"|second best|background"
)
_AN_ATTRIBUTE = _any(r"(?:count|number|size|shade|sum|difference)(?: of \w++)?(?= is\W*+\Z)|number of|how many")
_GIVES_GROUNDS = _any(r"since|because")
_NARROWS = _any(r"only|just|(?:case|part|question|sub-\w++)\b.*+", r"\A\W*+(?:for|by (?!elim))")
_LABEL_WORDS = lazy(rf"(?:\b(?:the|my|our|la|die|ma|mi|meine|окончательный)\b)?(?:\s*+\b(?:{_RANKS}))*+\s*+\Z", re.I)
_BELIEVES = _any(r"(?:I|we) (?:think|believe|conclude|meant?)|I(?: am|['’]m) (?:confident|sure)|.*\band(?=\W*+\Z)")
_OPENS_A_CASE = lazy(r"\W*+(?:suppos|assum|imagin|pretend|what if|let['’]s (?:say|suppose|assume)|sub-?q)", re.I)
_ASKS_FOR_THE_ANSWER = _any(r"which (?:option|choice|candidate|panel|one)|missing|answer|odd")
_NUMBERED = lazy(r"\d|\b(?:one|two|three):", re.I)
_LETTER = lazy(r"[^\W\d_]")
_PLANS_A_DRAFT = lazy(r"(?:let me|let's|'ll|will|going to|call\w*|us(?:e|ing))\b.{0,60}\b(?:reflect|draft)", re.I)
_OWNS_THE_LABEL = lazy(
    r"(?:\A|[^\w\s\"“'>-]|\s-|\A-|[^\0-ɏ]|\b(?:the|my|our|so|thus|hence|therefore|and|but|then|now|wait|no|meant?|la"
    r"|die|ma|mi|meine|actually|finally|instead|окончательный))"
    rf"(?:\s*+\b(?:{_RANKS}))*+\s*+\Z",
    re.I,
)

# After a statement.
_GOES_ON_PLAINLY = lazy(
    r"[\s)\]}\"'”,，]*+(?:\Z|[.!。！;(（:—–]|- |[^\w\s,?？+\-/^=~<>&|…]|です|입니다"
    r"|(?:fits|matches|completes|because|since|as|with|which|the|an?|is (?:my|the|correct|right|it))\b)",
    re.I,
)
_JOINS_ANOTHER = lazy(r"[ ,]*+(?:and )?(?:\{|\\boxed)")
_REMARK = lazy(r"\A\s*+\([^()]*+\)")
_QUALIFIES = lazy(r"\W*+(?:\d|and\b)|(?:(?![.!?]\s).)*?\b(?:but|or|though|although|however|except|if)\b")
_TALKS_ABOUT_IT = lazy(r" *+(?:is(?! (?:my|the|correct|right)\b)|isn|was|would|could|seems|looks|does|doesn|can)\b")
_DOUBTS = _any(
    rf"{_CORRECTIONS}|hm+|maybe|perhaps|might|could (?:also )?be|may be|possibl[ey]|equally|also (?:fits|works)|unless"
    r"|alternative\w*|better|unsure|uncertain|unclear|not (?:so |entirely |quite |at all )?(?:sure|certain|final)"
    r"|(?:cannot|can['’]t|unable to|don['’]t|do not) (?:really )?(?:tell|say|decide|determine|know|see|think|answer)"
    r"|(?:let me|let['’]s|I need to|I should|I must|I['’]ll|I will|I have to)(?: \w+)? (?:re\w+|check|verify|think|look"
    r"|zoom|double|try|test|confirm)"
    r"|reconsider\w*|mistaken?|misread|miscounted|typo|my bad|kidding|tentative\w*|for now"
    r"|(?:an|the) example|placeholder|draft|not my|was my (?:first|initial)|I (?:first )?thought|prefer|switch\w*"
    r"|forget|again|re-?(?:check|count|think|examin|evaluat)\w*|premature|hasty|(?:real|actual|true) answer|as good"
    r"|(?:that|this|it) was|none of (?:the(?! other)|them|these)|neither|no idea|answer is the \w+(?:st|nd|rd|th)\b"
    r"|however|inconsistent|mismatch\w*|no good|guess|\d it is|ugh|whoops"
    r"|falsch|falso|faux|errado|sbagliato|incorrect[oa]|vielleicht|aber|pero|mais|doch",
    r"\A\W*+(?:but|yet|still|though|although|or|oder|ou|o|except|only if|if(?! you)|assuming|provided)\b",
    r"\A\W*+(?:now|next)\b|\AStep [2-9]",
    r"\A\W*+not(?: really| quite)?\W*+\Z|(?:\bor|\bbut|\.\.\.|…)\s*+\Z|[❌✗]",
)
_FINDS_FAULT = _any(
    r"wrong|incorrect|error|invalid|impossible|fails?|breaks?|violates?|contradicts?|rul\w+ (?:\w+ )?out|too \w+"
    r"|is (?:off|out)|(?:answer|that|this|it)(?: is|['’]s| does| can)(?: not|n['’]t)"
    r"|(?:not|cannot|\w+n['’]t) (?:quite |really )?(?:it|be|right|correct|fit|work|match|hold|the (?:answer|one))"
)
# An explanation speaks of the puzzle. A model that goes on to speak of itself is still making up its mind.
_FIRST_PERSON = lazy(
    r"\bI\b(?! (?:hope|have submitted|chose|picked|selected|found|used|noticed|compared|can explain)"
    r"|(?: am|['’]m) (?:\w+ly )?(?:confi|sure))"
)
_ARRIVES_AT = lazy(r"\b(?:be|is|it['’]s|number|gives|leaves|get|means|points to) (\w++)(?=\W*+\Z| as\b|,)", re.I)
_OFFERS = _any(
    r"correct|right|best|answer|the one|fits|it is \d+|it['’]s \d+|(?:should|must) be \d+|go with|choose|pick"
)
_ABOUT_OTHERS = _any(r"others?|rest|remaining|else|distractors?")
_NAMED_NUMBER = lazy(
    r"(?:\A\W*+|(?:option|choice|candidate|answer|it is|it['’]s|with|choose|pick)s? \W?)(\d++)(?!\.\d)", re.I
)
_FOREIGN = lazy(r"[^\W\d_\0-\x7f][^\W\d_]|[a-z][^\W\d_\0-\x7f]")
_WORD = lazy(r"[a-z]{2,}+", re.I)
_ENGLISH = _any(
    r"the|is|are|was|it|its|this|that|of|to|in|on|by|as|at|and|with|for|from|has|have|each|all|every|both|you|my|I|not"
    r"|because|since|which|across|rows?|columns?|\w{2,}(?:ing|ed|ly)"
)

# What is harmless after an answer. A sentence that is none of these stops it from being read.
_COURTESY = lazy(
    r"\W*+(?:(?:I )?hope|let me know|would you|feel free|if you|thanks?|good luck|done\W*+\Z"
    r"|confidence\W++(?:high|[89]\d|100)|I(?: am|['’]m) (?:\w+ly )?(?:confident|sure)|I have submitted)",
    re.I,
)
_OWNS_A_GUESS = lazy(
    r"(?:\A|(?<=[.\n]))\s*+(?:Note: )?"
    r"(?:I (?:could not|couldn['’]t|did not|didn['’]t|was (?:unable|not able) to) (?:\w+ly )?"
    r"(?:verify|confirm|find|determine|identify|derive) (?:the|a|every|all|each)(?: \w++){0,3}? "
    r"(?:rule|example|pattern)s?(?:, so |\. ))?"
    r"(?:this|that|it) is (?:only |just )?(?:my|a) best guess(?:\.|\s*+\Z)"
    # Blank lines are stepped over at once, or each of them would start a search through the rest.
    r"|(?<=[.\n])(?P<blank>\s{2,}+)",
    re.I,
)
_OPENS_AN_EXPLANATION = lazy(
    r"\W*+(?:[\w'’]++ ){0,2}?(?:explanation|reasons?|reasoning|rationale|justification|why)\s*+(?::|\Z)", re.I
)
_APPROVES = lazy(
    r"\W*+(?:(?:because|since|as)\b|(?:(?:it|this|that|which|the|option|choice)(?: (?!only)\w++)?(?: in option \d)? )?"
    r"(?:(?:fits|matches|completes|follows|satisfies|continues|keeps|maintains|preserves|represents|stands out|differs)"
    r"(?=\W*+\Z|,| (?:the|an?|all|both|every|each|its|in|by|from|as|because|perfectly|exactly)\b)"
    r"|(?:is|['’]s) (?:the only|unique|consistent|based on|(?:the )?correct))\b)",
    re.I,
)
_TURNS = _any(
    r"but|yet|though|although|however|except|despite|nevertheless|nonetheless|no(?! other)|never"
    r"|none|nor|hardly|would|could|were"
    r"|(?:not|cannot|\w+n['’]t)(?! (?:change|vary))|one of|is the \w++ panel",
    r";|\bonly\W*+\Z|, an? \w++ (?:that|which)\b",
)
# To set the answer against the others explains it. To liken it to them, where the odd one is sought, does not.
_UNLIKE_THE_OTHERS = lazy(
    r"\b(?:while|whereas|but|unlike|than|from|and) (?:all )?(?:the )?(?:others?|rest|remaining|surrounding)\b[^,;]*+",
    re.I,
)
_THE_OTHERS = lazy(r"\W*+(?:(?:all|the|of) )*+(?:others|other \w+s|rest|remaining \w+s|distractors)\b", re.I)
_LIKE_THE_OTHERS = _any(
    r"(?:match\w*|like|same as|(?:identical|similar) to) (?:all )?(?:the|its) (?:rest|others|neighbou?rs)"
)
_FLAT_OBJECT = lazy(r"\{[^{}]*+\}")
_STAYS = lazy(r"\bdo(?:es)? not (?:change|vary)\b|^Check:")
_REST_OF = lazy(r"\brest of\b")
_CANDIDATE = lazy(r"(?:\A\W*+|\b(?:option|choice|candidate|panel|number)s? \W?|#)(\d++)(?!\.\d)", re.I)
_GIVES_A_REASON = lazy(r"\W*+(?:因为|因為|理由|解释|なぜなら|потому|porque|parce|weil|です|입니다)", re.I)


def plain(text: str) -> str:
    """A text without special tokens, tags, Markdown and LaTeX."""
    return _MARKUP.sub("", text)


def sentences(text: str) -> Iterator[str]:
    """Each different sentence of a text, once."""
    parts = _SENTENCE_END.split(_LIST_NUMBER.sub("", plain(text)))
    return filter(None, dict.fromkeys(map(str.strip, parts)))


def _lead_in(text: str, position: int) -> tuple[str, str]:
    """The sentence that leads to a position, with a line before it that ends in a colon; and the sentence before."""
    before = plain(text[max(0, position - _LOOK_AROUND) : position].replace("<example>", "for example:"))
    stem = before.rstrip(" \t\n[")
    *earlier, last = _SENTENCE_END.split(stem if stem.endswith((":", "：")) else before)
    return last, next((part for part in reversed(earlier) if part.strip()), "")


def is_meant(text: str, position: int, *, marked: bool, label: int | None) -> bool:
    """Whether the words before a statement leave it plainly the model's own: no example, condition, denial or hedge.

    Args:
        text: The text that holds the statement.
        position: Where the statement starts.
        marked: Whether it stands in tags. To write those is to commit, even after a "probably".
        label: Where the words that announce it start, if any do.
    """
    if not position:
        return True
    sentence, previous = _lead_in(text, position)
    if text[position - 1] in '"“':
        return False
    if marked and not sentence:
        return True
    clause = _NEW_CLAUSE.split(sentence)[-1]
    if _QUOTES.search(clause):
        return False
    if marked and text[max(0, position - 20) : position].rstrip(" \t").endswith("\n"):
        return True
    if _SUPPOSES.search(clause) or _DENIES.search(clause):
        return False
    if marked:
        return True
    if _HESITATES.search(clause) or "\n>" in "\n" + sentence:
        return False
    if label is not None:
        return _announces(text, label)
    if _TRIES.search(clause) or _PLANS_A_DRAFT.search(previous):
        return False
    if not _LETTER.search(clause):
        is_heading = len(previous.split()) <= _HEADING_WORDS
        return not (is_heading and (_TRIES.search(previous) or _QUOTES.search(previous)))
    # With neither tag nor label, words that lead up to it must present it as the outcome.
    if not _HANDS_OVER.search(clause) or _A_PART.search(clause) or _AN_ATTRIBUTE.search(clause):
        return False
    known = DESCRIBING if clause.endswith(":") and len(clause.split()) > _HEADING_WORDS else LINKING
    return bool(_NAMES_THE_OUTCOME.search(clause)) or (all_known(clause, known) and not _NUMBERED.search(clause))


def _announces(text: str, label: int) -> bool:
    """Whether the label at a position is the model's own, and answers the puzzle and not a part or a case of it."""
    sentence, previous = _lead_in(text, label)
    chooses = text.startswith("I", label)
    if not (chooses or _OWNS_THE_LABEL.search(sentence)):
        return False
    if "final" not in (sentence[-12:] + text[label : label + 5]).lower():
        asks_less = _AN_ATTRIBUTE.search(previous) or not _ASKS_FOR_THE_ANSWER.search(previous)
        if _OPENS_A_CASE.match(previous) or (previous.endswith("?") and asks_less):
            return False
    clause = _NEW_CLAUSE.split(sentence)[-1]
    opening = clause if chooses else _LABEL_WORDS.sub("", clause)
    if _NARROWS.search(opening) or (_A_PART.search(opening) and not _GIVES_GROUNDS.search(opening)):
        return False
    return bool(
        all_known(opening, DESCRIBING if "," in opening else LINKING)
        or _OPENS_WITH_A_REASON.match(opening)
        or _BELIEVES.match(opening.lstrip(" ,"))
        or _FOREIGN.search(opening)
    )


def concludes(before: str) -> bool:
    """Whether the words before a statement bring it in as a conclusion."""
    return bool(_CONCLUDES.search(_lead_in(before, len(before))[0]))


def ends_a_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text))


def corrects(after: str) -> bool:
    """Whether the words after a statement take it back, so that the next one replaces it."""
    return bool(_CORRECTS.search(plain(after)))


def goes_on_plainly(text: str, position: int, *, marked: bool = False) -> bool:
    """Whether the sentence of the statement that ends at a position ends with it, or goes on only to explain it."""
    after = text[position : position + _LOOK_AROUND].partition("\n")[0]
    rest = _REMARK.sub("", plain(after))
    if marked:
        return not _TALKS_ABOUT_IT.match(rest)
    if _JOINS_ANOTHER.match(rest):
        return True  # What matters then is whether the two agree.
    return bool(_GOES_ON_PLAINLY.match(rest)) and not _QUALIFIES.match(rest)


def ends_the_reply(after: str) -> bool:
    """Whether nothing follows an answer but, at most, a "because" in its own sentence."""
    said = [sentence for sentence in sentences(after) if _LETTER.search(sentence)]
    return not said or (len(said) == 1 and after.lstrip(" *,").startswith("because") and _is_harmless(said[0], ""))


def without_caveat(after: str) -> str:
    """To call an answer one's best guess, since no rule was found, is to stand by it."""
    return _OWNS_A_GUESS.sub(r"\g<blank>", after)


def only_explains(after: str, stated: str) -> bool:
    """Whether every sentence after an answer is of a kind that is known to leave it standing.

    Args:
        after: What follows the answer.
        stated: The text of the answer.
    """
    explaining = False
    for sentence in sentences(_FLAT_OBJECT.sub("", after)):
        explaining = explaining or bool(_OPENS_AN_EXPLANATION.match(sentence))
        if not explaining and not _is_harmless(sentence, stated):
            return False
    return True


def _is_harmless(sentence: str, stated: str) -> bool:
    """Whether a sentence is a courtesy, a fault of other candidates, praise of the answer, or pure description."""
    if not _LETTER.search(sentence) or _COURTESY.match(sentence) or _GIVES_A_REASON.match(sentence):
        return True
    if others := _THE_OTHERS.match(sentence):
        return bool(_FINDS_FAULT.search(sentence)) or all_known(sentence[others.end() :], DESCRIBING)
    if not _GIVES_GROUNDS.match(sentence) and any(number not in stated for number in _CANDIDATE.findall(sentence)):
        return bool(_FINDS_FAULT.search(sentence))
    sentence, contrasts = _UNLIKE_THE_OTHERS.subn("", _REST_OF.sub("", sentence))
    if _TURNS.search(sentence) or _LIKE_THE_OTHERS.search(sentence):
        return False
    return bool(contrasts or _APPROVES.match(sentence)) or all_known(_STAYS.sub("", sentence), DESCRIBING)


def offered_values(sentence: str) -> list[str]:
    """The parts of a sentence after an answer that would contradict it, if they were another answer."""
    words = sentence.split()
    if "{" in sentence:
        return []
    return [*((sentence, words[-1]) if len(words) <= _SHORT_SENTENCE_WORDS else ()), *_ARRIVES_AT.findall(sentence)]


def casts_doubt(sentence: str, stated: str) -> bool:
    """Whether a sentence after an answer may take it back. One in a language that is not understood may.

    Args:
        sentence: The sentence.
        stated: The text of the answer. To find fault with a number that is not in it is to explain it.
    """
    if _DOUBTS.search(sentence) or _FIRST_PERSON.search(sentence):
        return True
    if sentence.endswith(("?", "？")) and not re.search(r"\byou\b", sentence):
        return True
    foreign = _FOREIGN.search(sentence) or (len(_WORD.findall(sentence)) > 3 and not _ENGLISH.search(sentence))
    if foreign and not (_GIVES_A_REASON.match(sentence) or all_known(sentence, DESCRIBING)):
        return True
    named = _NAMED_NUMBER.findall(sentence)
    another = bool(named) and not any(number in stated for number in named)
    if _FINDS_FAULT.search(sentence):
        return not (another or _ABOUT_OTHERS.search(sentence))
    return another and bool(_OFFERS.search(sentence))
