"""The base of every group of settings."""

from typing import Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from quscli.core.errors import suggest

one_or_many = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


class Settings(BaseModel):
    """Frozen, so that a task's cache key can hash it. A field's docstring is its user documentation."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)
    references: ClassVar[tuple[str, ...]] = ()
    """The sources of the method that these settings govern, which the report cites."""

    def describe(self) -> str:
        """The method in sentences for a paper. By default, the class's docstring and the values used."""
        values = ", ".join(f"{key} {value}" for key, value in self.model_dump(mode="json", exclude_none=True).items())
        summary = (self.__doc__ or "").split("\n\n")[0].strip().removesuffix(".")
        return f"{summary} ({values})." if values else f"{summary}."

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, given: Any) -> Any:
        unknown = [key for key in given if key not in cls.model_fields] if isinstance(given, dict) else []
        if unknown:
            raise ValueError(" ".join(f"unknown key '{k}'. {suggest(k, cls.model_fields)}" for k in unknown))
        return given
