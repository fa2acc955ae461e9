package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"
)

// A digest stands for the lines of a result.
type digest struct {
	lines    int64
	set      uint64 // the same in any order
	sequence uint64
	descents int64 // lines that sort before the one above
}

// digest reads a file or a folder's files, leaving out each one's first line if it is a header.
func (b *bench) digest(path string, header bool) (d digest) {
	var previous []byte
	b.lines(path, header, func(line []byte) {
		hash := xxh3.Hash(line)
		d.lines++
		d.set += hash
		d.sequence = d.sequence*0x9e3779b97f4a7c15 + hash
		if bytes.Compare(line, previous) < 0 {
			d.descents++
		}
		previous = append(previous[:0], line...)
	})
	return d
}

func (b *bench) lines(path string, header bool, use func(line []byte)) {
	buf := make([]byte, mib)
	for _, file := range files(path) {
		b.read(file, func(r io.Reader) error {
			lines := bufio.NewScanner(r)
			lines.Buffer(buf, int(gib))
			for skip := header; lines.Scan(); skip = false {
				if !skip {
					use(lines.Bytes())
				}
			}
			return lines.Err()
		})
	}
}

// differs says how two results disagree, or returns nil.
func (d digest) differs(other digest, ordered bool) error {
	switch {
	case d.lines == 0 && other.lines == 0:
		return errors.New("both are empty, which shows nothing")
	case d.lines != other.lines:
		return fmt.Errorf("%d lines against %d", d.lines, other.lines)
	case d.set != other.set:
		return fmt.Errorf("the %d lines are not the same ones", d.lines)
	case ordered && d.sequence != other.sequence:
		return errors.New("the lines are in another order")
	}
	return nil
}

// A result is what a job cost and gave.
type result struct {
	cost
	digest
}

// agree fails the case unless two results of a job are the same.
func (b *bench) agree(j job, ours result, other string, theirs result) {
	if err := ours.differs(theirs.digest, j.ordered); err != nil {
		b.Fatalf("the result of %s differs from that of %s: %v", j.function, other, err)
	}
}
