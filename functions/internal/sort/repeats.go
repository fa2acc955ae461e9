package sort

import (
	"bytes"

	"example.com/drover/functions/mr"
)

// emitLines emits whole lines as keys. Copies of a line that makes up much of the
// input, such as an empty one, are counted instead, and the count is the value.
func emitLines(t *mr.Task) error {
	// A line is kept for another window if it has had so many of the last.
	const window, often, longest = 256, 16, 1 << 10
	var held, number []byte
	var copies, before, lines int64
	flush := func() {
		if copies > 0 {
			number = mr.AppendInt(number[:0], copies)
			t.Emit(held, number)
		}
		copies = 0
	}
	defer flush()
	return t.Lines(func(line []byte) error {
		if lines++; lines%window == 0 {
			if copies-before < often && len(line) <= longest {
				flush()
				held = append(held[:0], line...)
			}
			before = copies
		}
		if len(line) == len(held) && (len(line) == 0 || line[0] == held[0] && bytes.Equal(line, held)) {
			copies++
		} else {
			t.Emit(line, nil)
		}
		return nil
	})
}
