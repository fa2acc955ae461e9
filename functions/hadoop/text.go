package hadoop

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"

	"example.com/drover/functions/internal/pipe"
)

// A cutter divides a line into key and value.
type cutter struct {
	separator []byte
	fields    int // in the key
	keyOnly   bool
}

func (c cutter) cut(line []byte) (key, value []byte) {
	start := fieldStart(line, c.separator, c.fields+1)
	if c.keyOnly || start < 0 {
		return line, nil
	}
	return line[:start-len(c.separator)], line[start:]
}

// each cuts a command's lines. As in Hadoop, CR and CRLF end a line too.
func (c cutter) each(lines []byte, fn func(key, value []byte)) {
	returns := bytes.IndexByte(lines, '\r') >= 0
	for line := range bytes.Lines(lines) {
		if line = line[:len(line)-1]; !returns {
			fn(c.cut(line))
			continue
		}
		for part := range bytes.SplitSeq(bytes.TrimSuffix(line, []byte("\r")), []byte("\r")) {
			fn(c.cut(part))
		}
	}
}

// A joiner makes a line of a key and a value. It writes the separator even
// before an empty value.
type joiner struct {
	separator []byte
	keyOnly   bool
}

func (j joiner) join(dst, key, value []byte) []byte {
	if dst = append(dst, key...); j.keyOnly {
		return dst
	}
	return append(append(dst, j.separator...), value...)
}

// keyOnly reads one of the properties that -io sets.
func (p Properties) keyOnly(name string) (bool, error) {
	if value := cmp.Or(p[name], "text"); value != "text" && value != "keyonlytext" {
		return false, fmt.Errorf("%s=%s is not supported; there are text and keyonlytext", name, value)
	}
	return p[name] == "keyonlytext", nil
}

func (p Properties) joiner(io, separator string) (joiner, error) {
	keyOnly, err := p.keyOnly(io)
	return joiner{separator: p.separator(separator), keyOnly: keyOnly}, err
}

// cutter returns the rule for the output of "map" or "reduce".
func (p Properties) cutter(side string) (cutter, error) {
	keyOnly, ioErr := p.keyOnly("stream." + side + ".output")
	fields, err := p.Int("stream.num."+side+".output.key.fields", 1, 1)
	return cutter{separator: p.separator("stream." + side + ".output.field.separator"), fields: fields, keyOnly: keyOnly}, cmp.Or(ioErr, err)
}

// An inputFormat appends what a mapper is given for some lines.
type inputFormat func(dst []byte, l pipe.Lines) []byte

func offsetLines(j joiner) inputFormat {
	return func(dst []byte, l pipe.Lines) []byte {
		for line := range bytes.Lines(l.Data) {
			dst = j.join(strconv.AppendInt(dst, l.Offsets[0], 10), nil, line)
			l.Offsets = l.Offsets[1:]
		}
		return dst
	}
}

func keyValueLines(c cutter, j joiner, withKey bool) inputFormat {
	return func(dst []byte, l pipe.Lines) []byte {
		for line := range bytes.Lines(l.Data) {
			if key, value := c.cut(line[:len(line)-1]); withKey {
				dst = j.join(dst, key, value)
			} else {
				dst = append(dst, value...)
			}
			dst = append(dst, '\n')
		}
		return dst
	}
}
