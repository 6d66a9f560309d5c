"""The text of an ARFF file as attributes and rows of values, each row with its line number.

SciPy's reader has no sparse rows or strings, and liac-arff rejects or misreads forms that Weka
accepts: ranges, dates, tabs, comments after a value, escapes in names, and weights.
"""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

# None is a missing value. A sparse row maps the positions of attributes to their values.
type DenseRow = list[str | None]
type SparseRow = dict[int, str | None]

EXCERPT_LENGTH = 80

_TOKEN = re.compile(
    r"""
      '[^'\\]*(?:\\.[^'\\]*)*'
    | "[^"\\]*(?:\\.[^"\\]*)*"
    | %.*                              # a comment
    | (?:[^\s,{}%'"\\]+|\\['"]?)+      # a word, such as m\'usica in Mulan's delicious
    | \S                               # a comma, a brace, or a quote that is never closed
    """,
    re.ASCII | re.VERBOSE,
)
_PUNCTUATION = frozenset(",{}")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-7]{1,3}|.)")
_ESCAPED_CHARACTERS = dict(zip("abfnrtv\\'\"%", "\a\b\f\n\r\t\v\\'\"%"))
_NUMERIC_TYPE = re.compile(r"(numeric|real|integer) ?([\[(].*[\])])?")

# Most rows have one of these two forms, which str.split takes apart much faster than _TOKEN.
_PLAIN_DENSE_ROW = re.compile(r"""[^\s{}%'"]*[^\s,{}%'"]""")
_PLAIN_SPARSE_ROW = re.compile(r"\{\d+ [\w.+-]+(?:, ?\d+ [\w.+-]+)*\}")


@dataclass(frozen=True)
class Attribute:
    """One column's declaration. ``kind`` is numeric, nominal, string or date."""

    name: str
    kind: str
    line_number: int
    values: tuple[str, ...] = ()
    date_format: str = "yyyy-MM-dd'T'HH:mm:ss"


@dataclass
class ArffFile:
    """A parsed file. ``weighted`` names what carries weights: "attribute" or "instance"."""

    name: str
    relation: str = ""
    attributes: list[Attribute] = field(default_factory=list)
    rows: list[DenseRow | SparseRow] = field(default_factory=list)
    line_numbers: list[int] = field(default_factory=list)
    weighted: set[str] = field(default_factory=set)


def error_at(file_name: str, line_number: int, cause: object) -> ValueError:
    """Make the error for a fault at a known place in a file.

    Parameters
    ----------
    file_name : str
    line_number : int
        Counted from 1, with blank lines and comments.
    cause : str or Exception

    Returns
    -------
    error : ValueError
    """
    return ValueError(f"{file_name}, line {line_number}: {cause}")


def parse(text: str, file_name: str) -> ArffFile:
    """Split an ARFF file into its header and its rows.

    Parameters
    ----------
    text : str
        The whole file.
    file_name : str
        What error messages call the file.

    Returns
    -------
    file : ArffFile
        Its values are still text, with quotes and escapes undone.
    """
    file = ArffFile(file_name)
    lines = _content_lines(text)
    _read_header(file, lines)
    for line_number, line in lines:
        try:
            file.rows.append(_read_row(file, line))
        except ValueError as error:
            raise error_at(file_name, line_number, error) from None
        file.line_numbers.append(line_number)
    if not file.rows:
        raise ValueError(f"{file_name} has no rows after @data")
    return file


def _content_lines(text: str) -> Iterator[tuple[int, str]]:
    """Number the lines, and skip those that are blank or a comment."""
    for line_number, line in enumerate(io.StringIO(text, newline=None), start=1):
        line = line.strip()
        if line and not line.startswith("%"):
            yield line_number, line


def _read_header(file: ArffFile, lines: Iterator[tuple[int, str]]) -> None:
    """Consume the lines up to @data."""
    names: set[str] = set()
    for line_number, line in lines:
        try:
            keyword, *tokens = _tokens(line)
            keyword = keyword.lower()
            if keyword == "@relation" and not names:
                file.relation = " ".join(map(_unquote, tokens))
            elif keyword == "@attribute":
                # The type comes first, so that the nominal type {1} is not taken for a weight.
                if _pop_weight(tokens, n_leading=2) != 1:
                    file.weighted.add("attribute")
                attribute = _attribute(tokens, line_number)
                if attribute.name in names:
                    raise ValueError(f"the attribute {attribute.name!r} is declared twice")
                names.add(attribute.name)
                file.attributes.append(attribute)
            elif keyword == "@data" and names and not tokens:
                return
            else:
                raise ValueError(
                    f"found {line[:EXCERPT_LENGTH]!r}, but an ARFF header is one @relation line, "
                    "then @attribute lines, then @data on a line of its own"
                )
        except ValueError as error:
            raise error_at(file.name, line_number, error) from None
    raise ValueError(f"{file.name} has no @data line")


def _attribute(tokens: list[str], line_number: int) -> Attribute:
    """Interpret what follows @attribute."""
    if len(tokens) < 2:
        raise ValueError("an attribute needs a name and a type")
    name = _unquote(tokens[0])
    kind = tokens[1].lower()
    details = tokens[2:]
    # Weka reads integer as numeric and ignores a range, so 1.7 in an integer column stays 1.7.
    if _NUMERIC_TYPE.fullmatch(" ".join([kind, *details])):
        return Attribute(name, "numeric", line_number)
    if kind == "{" and details[-1:] == ["}"]:
        values = tuple(_unquote(token) for token in details[:-1] if token != ",")
        if not values or len(set(values)) < len(values):
            raise ValueError(f"{name!r} must declare at least one value, and each only once")
        if _PUNCTUATION.intersection(details[:-1]) <= {","}:
            return Attribute(name, "nominal", line_number, values)
    if kind in ("string", "date") and not details:
        return Attribute(name, kind, line_number)
    if kind == "date" and len(details) == 1:
        return Attribute(name, kind, line_number, date_format=_unquote(details[0]))
    raise ValueError(
        f"{name!r} has the type {' '.join(tokens[1:])[:EXCERPT_LENGTH]!r}, but the supported types "
        "are numeric, real, integer, string, date and {a,b,...}; a name with spaces needs quotes"
    )


def _read_row(file: ArffFile, line: str) -> DenseRow | SparseRow:
    """Split one line of data into its values."""
    width = len(file.attributes)
    if _PLAIN_SPARSE_ROW.fullmatch(line):
        words = line[1:-1].replace(",", " ").split()
        return _sparse_row(words[::2], list(words[1::2]), width)
    compact = line.replace(", ", ",")
    if _PLAIN_DENSE_ROW.fullmatch(compact):
        words = compact.split(",")
        return _dense_row([None if word in ("?", "") else word for word in words], width)

    tokens = _tokens(line)
    if _pop_weight(tokens, n_leading=1) != 1:
        file.weighted.add("instance")
    while tokens[-1:] == [","]:
        tokens.pop()
    if tokens[:1] == ["{"]:
        words = [token for token in tokens[1:-1] if token != ","]
        if tokens[-1] != "}" or len(words) % 2 or not all(map(str.isdecimal, words[::2])):
            raise ValueError("a sparse row must have the form {index value, index value, ...}")
        return _sparse_row(words[::2], [_value(word) for word in words[1::2]], width)
    # Blanks separate values as commas do, and nothing between two commas is a missing value.
    values = [
        None if token == "," else _value(token)
        for previous, token in zip([",", *tokens], tokens)
        if token != "," or previous == ","
    ]
    return _dense_row(values, width)


def _dense_row(values: DenseRow, width: int) -> DenseRow:
    """Check that a row has a value for each attribute."""
    count = len(values)
    if count != width:
        hint = "quote a value with a comma or space" if count > width else "write ? if missing"
        raise ValueError(f"expected {width} values, one per attribute, but found {count} ({hint})")
    return values


def _sparse_row(indices: list[str], values: list[str | None], width: int) -> SparseRow:
    """Pair the values with their indices, which must be different attributes."""
    row = dict(zip(map(int, indices), values))
    if len(row) < len(indices):
        raise ValueError("a sparse row gives the same index twice")
    if max(row, default=0) >= width:
        raise ValueError(f"an index is past the last one, {width - 1}")
    return row


def _tokens(line: str) -> list[str]:
    """Split a line into words, quoted texts, commas and braces, and drop its comment."""
    tokens = _TOKEN.findall(line)
    if "'" in tokens or '"' in tokens:
        raise ValueError("a quote is never closed; write an apostrophe as in 'Wren\\'s'")
    return tokens[:-1] if tokens[-1].startswith("%") else tokens


def _pop_weight(tokens: list[str], n_leading: int) -> float:
    """Remove a final {weight} that follows at least ``n_leading`` tokens, and return it, or 1."""
    match tokens[n_leading:][-3:]:
        case ["{", weight, "}"]:
            del tokens[-3:]
            try:
                return float(weight)
            except ValueError:
                raise ValueError(f"the weight {weight!r} in braces is not a number") from None
    return 1


def _value(token: str) -> str | None:
    """Read one value of a row. Only a bare question mark is missing."""
    if token in _PUNCTUATION:
        raise ValueError("cannot read the row: a value with a brace needs quotes")
    return None if token == "?" else _unquote(token)


def _unquote(token: str) -> str:
    """Undo the quotes of a token, and the escapes inside them."""
    return _ESCAPE.sub(_unescape, token[1:-1]) if token[0] in "'\"" else token


def _unescape(match: re.Match[str]) -> str:
    """Give the character that an escape stands for."""
    code = match[1]
    if code in _ESCAPED_CHARACTERS:
        return _ESCAPED_CHARACTERS[code]
    if code[0] in "01234567":
        return chr(int(code, 8))
    if len(code) > 1:
        return chr(int(code[1:], 16))
    # Weka would drop the backslash, and so turn C:\data into C:data.
    raise ValueError(f"\\{code} is not a known escape; write a backslash as \\\\")
