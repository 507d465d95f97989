"""What a definition's functions receive as `p`."""

from typing import TYPE_CHECKING, Any, NoReturn


class Settings:
    """A grammar's parameter values, which a definition's functions receive as `p`.

    Read a value as `p.name`, or as `p[name]` for a name that is computed. It is the object that
    the definition's `parameters` or `fixed` lists, or a bool for a parameter that lists none. `p`
    cannot be changed, iterated over or used as a cache key. Make one yourself to call a
    definition's function in a test.

    Parameters
    ----------
    **values
        Each parameter's value, by its name.

    Examples
    --------
    >>> p = sc.Settings(head="left", v2=True)
    >>> p.head, p["v2"]
    ('left', True)
    """

    def __init__(self, /, **values: object) -> None:
        vars(self).update(values)

    def __repr__(self) -> str:
        return f"Settings({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def __iter__(self) -> NoReturn:
        raise TypeError("p is no sequence: read each parameter by name, as in p.name or p[name]")

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise TypeError(f"p.{name} cannot be assigned: use a local variable")

    def __hash__(self) -> NoReturn:
        # One stand-in serves for all grammars, so a cache keyed on it would give them one answer.
        raise TypeError("p cannot be a cache key: cache on the values that you read from it")

    def __copy__(self) -> "Settings":
        return self

    def __deepcopy__(self, memo: object) -> "Settings":
        return self

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...
