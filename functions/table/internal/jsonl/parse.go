package jsonl

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"example.com/drover/functions/table/column"
)

// maxDepth is how deeply the values of a row may nest.
const maxDepth = 1000

var errDeep = fmt.Errorf("the JSON nests more than %d deep", maxDepth)

// A member is a key and its value, or an element, as they are written.
type member struct{ key, value string }

// A parser checks JSON. Beyond that it takes control characters in strings, and
// Python's NaN and Infinity.
//
// Its methods take the position of a thing and return the position after it or,
// for a fault, the complement of the fault's position.
type parser struct {
	text    string
	members []member // of the outermost container
	deep    bool     // that was the fault
	escaped bool     // set by each escape in a string
}

// parts appends the members or elements of a container that is known to be sound.
func parts(dst []member, raw string) []member {
	p := parser{text: raw, members: dst}
	p.container(0, 0)
	return p.members
}

// at returns 0 past the end.
func (p *parser) at(i int) byte {
	if uint(i) < uint(len(p.text)) {
		return p.text[i]
	}
	return 0
}

func (p *parser) space(i int) int {
	for c := p.at(i); c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r'); c = p.at(i) {
		i++
	}
	return i
}

// pass passes any value, which is at some depth.
func (p *parser) pass(i, depth int) int {
	switch p.at(i) {
	case '"':
		return p.quoted(i)
	case '{', '[':
		return p.container(i, depth)
	}
	return p.literal(i)
}

// container passes an object or an array, and at depth 0 notes its members.
func (p *parser) container(i, depth int) int {
	if p.deep = depth > maxDepth; p.deep {
		return ^i
	}
	end := p.text[i] + 2 // '}' or ']'
	if i = p.space(i + 1); p.at(i) == end {
		return i + 1
	}
	for {
		var key string
		start := i
		if end == '}' {
			if p.at(i) != '"' {
				return ^i
			}
			if i = p.quoted(i); i < 0 {
				return i
			}
			key = p.text[start:i]
			if i = p.space(i); p.at(i) != ':' {
				return ^i
			}
			i = p.space(i + 1)
		}
		start = i
		if i = p.pass(i, depth+1); i < 0 {
			return i
		}
		if depth == 0 {
			p.members = append(p.members, member{key, p.text[start:i]})
		}
		if i = p.space(i); p.at(i) == end {
			return i + 1
		}
		if p.at(i) != ',' {
			return ^i
		}
		i = p.space(i + 1)
	}
}

func (p *parser) quoted(i int) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	text := column.Lend(p.text)
	for i++; ; i++ {
		for ; i+8 <= len(text); i += 8 {
			w := binary.LittleEndian.Uint64(text[i:])
			quote, slash := w^ones*'"', w^ones*'\\'
			if m := ((quote-ones)&^quote | (slash-ones)&^slash) & tops; m != 0 {
				i += bits.TrailingZeros64(m) >> 3
				break
			}
		}
		if i >= len(text) {
			return ^len(text)
		}
		switch text[i] {
		case '"':
			return i + 1
		case '\\':
			_, size := escape(p.text[i:])
			if size == 0 {
				return ^i
			}
			i, p.escaped = i+size-1, true
		}
	}
}

// escape decodes the sequence at the start of s. Its size is 0 if it is invalid.
func escape(s string) (r rune, size int) {
	if len(s) < 2 {
		return 0, 0
	}
	if i := strings.IndexByte(`"\/bfnrt`, s[1]); i >= 0 {
		return rune("\"\\/\b\f\n\r\t"[i]), 2
	}
	if r = codeUnit(s); r < 0 {
		return 0, 0
	}
	if utf16.IsSurrogate(r) {
		if pair := utf16.DecodeRune(r, codeUnit(s[6:])); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return r, 6
}

// codeUnit decodes \uXXXX, or returns -1.
func codeUnit(s string) rune {
	if len(s) < 6 || s[0] != '\\' || s[1] != 'u' {
		return -1
	}
	n, err := strconv.ParseUint(s[2:6], 16, 16)
	if err != nil {
		return -1
	}
	return rune(n)
}

// textOf returns the text of a sound string, and any other value as it is.
func textOf(raw string) string {
	if raw[0] != '"' {
		return raw
	}
	if raw = raw[1 : len(raw)-1]; strings.IndexByte(raw, '\\') < 0 {
		return raw
	}
	text := make([]byte, 0, len(raw))
	for raw != "" {
		if raw[0] == '\\' {
			r, size := escape(raw)
			text, raw = utf8.AppendRune(text, r), raw[size:]
		} else {
			text, raw = append(text, raw[0]), raw[1:]
		}
	}
	return column.Borrow(text)
}

// literal passes a number or a word.
func (p *parser) literal(i int) int {
	start := i
	if p.at(i) == '-' {
		i++
	}
	if p.at(i) == '0' {
		i++
	} else if i = p.digits(i); i < 0 {
		for _, word := range [...]string{"null", "true", "false", "NaN", "Infinity", "-Infinity"} {
			if strings.HasPrefix(p.text[start:], word) {
				return start + len(word)
			}
		}
		return i
	}
	if p.at(i) == '.' {
		if i = p.digits(i + 1); i < 0 {
			return i
		}
	}
	if p.at(i)|0x20 != 'e' {
		return i
	}
	if i++; p.at(i) == '+' || p.at(i) == '-' {
		i++
	}
	return p.digits(i)
}

func (p *parser) digits(start int) int {
	i := start
	for p.at(i)-'0' <= 9 {
		i++
	}
	if i == start {
		return ^i
	}
	return i
}
