"""Building blocks for the typed models that declare tools and answers."""

from functools import lru_cache
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, FiniteFloat

from avr_gym.core.kinds import Kind, parts_of


class Arguments(BaseModel):
    """The base of every tool and answer. The docstring and field descriptions of a subclass are shown to the agent."""

    model_config = ConfigDict(frozen=True, extra="ignore", defer_build=True, populate_by_name=True)

    answer_kind: ClassVar[Kind | None] = None
    """A kind for the model as a whole, if its fields cannot be entered or compared one by one."""

    def to_json(self) -> dict[str, Any]:
        """The arguments as JSON, which validates back to the same arguments."""
        dumped = self.model_dump(mode="json", exclude_none=True)
        for name, field in self.__pydantic_fields__.items():
            if name not in dumped and field.default is not None and getattr(self, name) is None:
                dumped[name] = None
        return dumped

    @classmethod
    def from_bare(cls, value: Any, announced: bool) -> dict[str, Any] | None:
        """The arguments that an answer means which names no field, or None. They count only if they validate.

        By default, an answer with one required field takes the value for that field, as its kind reads it. A text
        must be one sentence.

        Args:
            value: A number, a list, or words without their Markdown and LaTeX.
            announced: Whether a tag or a label such as "Answer:" says that it is the answer. If not, it may be any
                remark, so a field that takes any text must not take it.
        """
        required = [(name, field) for name, field in cls.__pydantic_fields__.items() if field.is_required()]
        if len(required) != 1:
            return None
        name, field = required[0]
        if field.annotation is str and (not announced or any(mark in str(value) for mark in ("{", "\n", ". "))):
            return None
        for part in parts_of(cls):
            if part.name == name:
                value = part.kind.from_bare(value, announced)
        return None if value is None else cls.tidied({name: value})

    @classmethod
    def tidied(cls, given: dict[str, Any]) -> dict[str, Any]:
        """An answer from a reply without its ornaments, such as Markdown around a name, before it is validated.

        Stored answers do not pass through here, so a change to this never changes their verdicts. Raise `ActionError`
        to ask again.
        """
        for part in parts_of(cls):
            if not part.name:
                return part.kind.tidied(given)
            for key in part.keys:
                if key in given:
                    given = given | {key: part.kind.tidied(given[key])}
                    break
        return given

    @classmethod
    def keys(cls) -> set[str]:
        """Every key that names a required field, aliases included."""
        required = {name: field for name, field in cls.model_fields.items() if field.is_required()}
        return {
            *required,
            *(field.validation_alias for field in required.values() if isinstance(field.validation_alias, str)),
            *(key for field in required.values() for key in getattr(field.validation_alias, "choices", ())),
        }

    @classmethod
    def takes_boxes(cls) -> bool:
        """Whether the prompt must say in which units a box is given."""
        return any(part.kind.takes_boxes for part in parts_of(cls))

    @classmethod
    def parameters(cls) -> dict[str, Any]:
        """The JSON schema, with references written out, since several APIs and chat templates do not follow them."""
        schema = dict(_json_schema(cls))
        definitions = schema.pop("$defs", {})

        def inline(node: Any) -> Any:
            if isinstance(node, list):
                return [inline(item) for item in node]
            if not isinstance(node, dict):
                return node
            node = dict(node)
            if "$ref" in node:
                node = definitions[node.pop("$ref").rpartition("/")[2]] | node
            options = [option for option in node.get("anyOf", ()) if option != {"type": "null"}]
            if len(options) == 1:
                del node["anyOf"]
                return inline(options[0] | node)
            return {
                key: inline(value)
                for key, value in node.items()
                if not (key == "title" and isinstance(value, str)) and (key, value) != ("default", None)
            }

        schema.pop("description", None)
        return inline(schema)


@lru_cache(maxsize=256)
def _json_schema(model: type[Arguments]) -> dict[str, Any]:
    """Pydantic's, which takes longer than all else in making an environment. `parameters` hands out copies."""
    return model.model_json_schema()


def _no_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false")
    return value


Number = Annotated[FiniteFloat, BeforeValidator(_no_bool)]
Whole = Annotated[int, BeforeValidator(_no_bool)]


def between(low: float, high: float, whole: bool = True) -> Any:
    """The type of a `Whole`, or else of a `Number`, from `low` to `high`."""
    return Annotated[int if whole else FiniteFloat, Field(ge=low, le=high), BeforeValidator(_no_bool)]
