#!/usr/bin/env python3
"""Print "word TAB 1" for each word of standard input."""

import sys


def main() -> None:
    write = sys.stdout.buffer.write
    lines: int = 0
    for line in sys.stdin.buffer:
        lines += 1
        words: list[bytes] = line.split()
        if words:
            write(b"\t1\n".join(words) + b"\t1\n")
    print(f"reporter:counter:wordcount,lines,{lines}", file=sys.stderr)


if __name__ == "__main__":
    main()
