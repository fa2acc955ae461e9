package table

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// maxDepth is how deeply the values of a row may nest.
const maxDepth = 1000

var (
	errNotObject = errors.New("the line is not a JSON object")
	errDeep      = fmt.Errorf("the JSON nests more than %d deep", maxDepth)
)

// A member is a key and its value: the text of a string, nothing for null, and
// the JSON of anything else.
type member struct{ key, value []byte }

// An objectParser parses JSON objects of one line each. Beyond JSON it takes
// control characters in strings, and Python's NaN and Infinity.
//
// Its methods take the position of a thing and return the position after it or,
// for a fault, the complement of the fault's position. The LF that ends the
// line stops every loop.
type objectParser struct {
	line    []byte
	members []member
	scratch []byte
	escaped bool // the last string had a backslash
	err     error
}

// parse takes a line with its LF. The members are valid until the next call.
func (p *objectParser) parse(line []byte) ([]member, error) {
	p.line, p.members, p.scratch, p.err = line, p.members[:0], p.scratch[:0], nil
	i := p.space(0)
	if line[i] != '{' {
		return nil, errNotObject
	}
	if i = p.container(i, 0); i >= 0 {
		if i = p.space(i); i == len(line)-1 {
			return p.members, nil
		}
		i = ^i
	}
	switch {
	case p.err != nil:
		return nil, p.err
	case ^i == len(line)-1:
		return nil, errors.New("the line ends inside a JSON object: each row must be on one line")
	}
	return nil, fmt.Errorf("invalid JSON at byte %d of the line", ^i+1)
}

func (p *objectParser) space(i int) int {
	for c := p.line[i]; c <= ' ' && (c == ' ' || c == '\t' || c == '\r'); c = p.line[i] {
		i++
	}
	return i
}

// container passes an object or an array, and at depth 0 notes its members.
func (p *objectParser) container(i, depth int) int {
	if depth > maxDepth {
		p.err = errDeep
		return ^i
	}
	line := p.line
	end := line[i] + 2 // '}' or ']'
	if i = p.space(i + 1); line[i] == end {
		return i + 1
	}
	for {
		var m member
		if end == '}' {
			if line[i] != '"' {
				return ^i
			}
			start := i
			if i = p.quoted(i); i < 0 {
				return i
			}
			m.key = p.text(line[start+1 : i-1])
			if i = p.space(i); line[i] != ':' {
				return ^i
			}
			i = p.space(i + 1)
		}
		start := i
		switch line[i] {
		case '"':
			if i = p.quoted(i); i >= 0 {
				m.value = p.text(line[start+1 : i-1])
			}
		case '{', '[':
			if i = p.container(i, depth+1); i >= 0 {
				m.value = line[start:i]
			}
		default:
			if i = p.literal(i); i >= 0 && line[start] != 'n' {
				m.value = line[start:i]
			}
		}
		if i < 0 {
			return i
		}
		if depth == 0 {
			if len(p.members) == MaxColumns {
				p.err = errColumns
				return ^i
			}
			p.members = append(p.members, m)
		}
		if i = p.space(i); line[i] == end {
			return i + 1
		}
		if line[i] != ',' {
			return ^i
		}
		i = p.space(i + 1)
	}
}

func (p *objectParser) quoted(i int) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	line := p.line
	p.escaped = false
	for i++; ; i++ {
		for ; i+8 <= len(line); i += 8 {
			w := binary.LittleEndian.Uint64(line[i:])
			quote, slash := w^ones*'"', w^ones*'\\'
			if m := ((quote-ones)&^quote | (slash-ones)&^slash) & tops; m != 0 {
				i += bits.TrailingZeros64(m) >> 3
				break
			}
		}
		if i >= len(line)-1 {
			return ^(len(line) - 1)
		}
		switch line[i] {
		case '"':
			return i + 1
		case '\\':
			_, size := escape(line[i:])
			if size == 0 {
				return ^i
			}
			i, p.escaped = i+size-1, true
		}
	}
}

// escape decodes the sequence at the start of b. Its size is 0 if it is invalid.
func escape(b []byte) (r rune, size int) {
	for i, c := range []byte(`"\/bfnrt`) {
		if b[1] == c {
			return rune("\"\\/\b\f\n\r\t"[i]), 2
		}
	}
	if r = codeUnit(b); r < 0 {
		return 0, 0
	}
	if utf16.IsSurrogate(r) {
		if pair := utf16.DecodeRune(r, codeUnit(b[6:])); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return r, 6
}

// codeUnit decodes \uXXXX, or returns -1.
func codeUnit(b []byte) rune {
	if len(b) < 6 || b[0] != '\\' || b[1] != 'u' {
		return -1
	}
	n, err := strconv.ParseUint(string(b[2:6]), 16, 16)
	if err != nil {
		return -1
	}
	return rune(n)
}

// text decodes the inside of the string that quoted has just passed.
func (p *objectParser) text(raw []byte) []byte {
	if p.escaped {
		return p.unescape(raw)
	}
	return raw
}

func (p *objectParser) unescape(raw []byte) []byte {
	start := len(p.scratch)
	for len(raw) > 0 {
		if raw[0] == '\\' {
			r, size := escape(raw)
			p.scratch, raw = utf8.AppendRune(p.scratch, r), raw[size:]
		} else {
			p.scratch, raw = append(p.scratch, raw[0]), raw[1:]
		}
	}
	return p.scratch[start:]
}

// literal passes a number or a word.
func (p *objectParser) literal(i int) int {
	line, start := p.line, i
	if line[i] == '-' {
		i++
	}
	if line[i] == '0' {
		i++
	} else if i = p.digits(i); i < 0 {
		for _, word := range [...]string{"null", "true", "false", "NaN", "Infinity", "-Infinity"} {
			if rest := line[start:]; len(rest) > len(word) && string(rest[:len(word)]) == word {
				return start + len(word)
			}
		}
		return i
	}
	if line[i] == '.' {
		if i = p.digits(i + 1); i < 0 {
			return i
		}
	}
	if line[i]|0x20 != 'e' {
		return i
	}
	if i++; line[i] == '+' || line[i] == '-' {
		i++
	}
	return p.digits(i)
}

func (p *objectParser) digits(start int) int {
	line, i := p.line, start
	for line[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return ^i
	}
	return i
}
