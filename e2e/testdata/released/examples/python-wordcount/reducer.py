#!/usr/bin/env python3
"""Add up the counts of each word. Equal words arrive next to each other."""

import sys


def main() -> None:
    write = sys.stdout.buffer.write
    current: bytes | None = None
    total: int = 0
    for line in sys.stdin.buffer:
        word, _, count = line.partition(b"\t")
        if word != current:
            if current is not None:
                write(b"%s\t%d\n" % (current, total))
            current, total = word, 0
        total += int(count)
    if current is not None:
        write(b"%s\t%d\n" % (current, total))


if __name__ == "__main__":
    main()
