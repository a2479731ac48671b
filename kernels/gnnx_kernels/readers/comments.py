"""Take the comments out of an edge list, and leave every line in its place."""

import re
from dataclasses import dataclass

_USUAL_MARKERS = "#%"
_OTHER_STARTS = (b"```", b"// ")  # a code fence, and a comment as in C
SPREADSHEET_ERRORS = ("#N/A", "#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!")


@dataclass(frozen=True)
class Comment:
    line: int
    text: str
    whole_line: bool

    @property
    def could_be_id(self) -> bool:
        """Whether it starts as a hashtag does."""
        return re.match(r"[#%]\w", self.text) is not None


def remove_comments(data: bytes, markers: str | None) -> tuple[bytes, list[Comment]]:
    """Return `data` without its comments, and the comments.

    A comment is a line that starts with a marker, or the end of a line from a marker that
    follows a space. Unless `markers` is given, ``%`` starts only the first kind, and ``#`` starts
    the second only after a number or before a space, as both can be part of an id.
    """
    starts = [marker.encode() for marker in (_USUAL_MARKERS if markers is None else markers)]
    escaped = b"|".join(map(re.escape, starts))
    trailing = re.compile(
        rb"(?<=\d)[ \t]+#| #[ \t]" if markers is None else rb"[ \t](?:%b)" % escaped
    )
    line_starts = (*starts, *(_OTHER_STARTS if markers is None else ()))
    marked_lines = sorted({span for mark in line_starts for span in _lines_with(data, mark)})
    pieces, comments = [], []
    copied = counted = lines_above = quotes_above = 0
    for start, end in marked_lines:
        lines_above += data.count(b"\n", counted, start)
        quotes_above += data.count(b'"', counted, start)
        counted, line = start, data[start:end]
        if quotes_above % 2 and line.count(b'"') % 2:
            continue  # this line closes a quoted cell of several lines
        if any(error.encode() in line for error in SPREADSHEET_ERRORS) and b"# " not in line:
            continue
        if line.lstrip().startswith(line_starts):
            cut = 0
        elif starts and (match := trailing.search(line)):
            cut = match.start()
            if line.count(b'"', 0, cut) % 2:
                continue
        else:
            continue
        comments.append(Comment(lines_above + 1, line[cut:].decode().strip(), whole_line=cut == 0))
        pieces.append(memoryview(data)[copied : start + cut])
        copied = counted = end
    return (b"".join([*pieces, memoryview(data)[copied:]]) if pieces else data), comments


def _lines_with(data: bytes, mark: bytes) -> list[tuple[int, int]]:
    """The lines in which `mark` starts a word. One inside an id, as in ``50%``, is no comment."""
    if mark[:1] not in data:  # one byte is much faster to look for than a pattern
        return []
    found = re.finditer(rb"%b(?<!\S%b).*" % (re.escape(mark), re.escape(mark)), data)
    return [(data.rfind(b"\n", 0, rest.start()) + 1, rest.end()) for rest in found]
