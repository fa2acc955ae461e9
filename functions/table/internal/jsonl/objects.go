package jsonl

import (
	"errors"
	"fmt"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/internal/slack"
	"example.com/drover/functions/table/internal/source"
)

const byteOrderMark = "\uFEFF"

var errNotObject = errors.New("the line is not a JSON object")

// objects cuts text into the objects that are its rows.
type objects struct {
	parser
	whole bool // objects may span lines, and be in arrays

	row    func(record string, members []member, line int64) error
	reject func(line int64, record string, reason error) error
	flush  func() error // the records so far are about to be overwritten

	line    int64
	inArray bool
}

// Begins reports whether text begins as JSON does. It looks past comments and
// Markdown fences, which reading rejects.
func Begins(text string) bool {
	text = strings.TrimLeft(text, " \t\r\n")
	if rest, array := strings.CutPrefix(text, "["); array {
		rest = strings.TrimSpace(rest)
		first, _, _ := strings.Cut(text, "\n")
		p := parser{text: first}
		return strings.IndexAny(rest, "{[]") == 0 || strings.TrimSpace(first) == "[" || p.container(0, 1) == len(strings.TrimSpace(first))
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' && line[0] != '/' && line[0] != '`' {
			p := parser{text: line}
			return line[0] == '{' && (text[0] == '{' && strings.IndexAny(strings.TrimSpace(text[1:]), `"'}`) == 0 || p.container(0, 1) > 0)
		}
	}
	return false
}

// spansLines reports whether a file that begins so is an array, or has objects of several lines.
func spansLines(sample string) bool {
	p := parser{text: sample}
	start := p.space(0)
	if p.at(start) != '{' {
		return p.at(start) == '['
	}
	end := p.container(start, 1)
	return end >= 0 && strings.Contains(sample[start:end], "\n") || ^end == len(sample) && len(sample) >= source.SampleBytes
}

// read passes over a piece.
func (o *objects) read(t *source.Text) error {
	if !o.whole {
		return t.Chunks(func(c mr.Chunk) error {
			o.line = c.Line
			if err := o.lines(column.Borrow(c.Data)); err != nil {
				return err
			}
			return o.flush()
		})
	}
	var held []byte
	retry := 0 // a long object is tried again only when twice as much of it is held
	take := func(last bool) error {
		size, fault, err := o.stream(column.Borrow(held), last)
		if err == nil {
			err = o.flush()
		}
		if held = append(held[:0], held[size:]...); fault == nil && len(held) > format.MaxRowBytes {
			fault = source.ErrLongRow
		}
		if retry = min(2*len(held), format.MaxRowBytes); err == nil && fault != nil {
			return t.Fail(o.line, fault)
		}
		return err
	}
	err := t.Chunks(func(c mr.Chunk) error {
		if held = slack.Add(append(held, c.Data...)); len(held) < retry {
			return nil
		}
		return take(false)
	})
	if err != nil {
		return err
	}
	return take(true)
}

// lines reads whole lines, each of which has any number of objects.
func (o *objects) lines(text string) error {
	for ; text != ""; o.line++ {
		end := strings.IndexByte(text, '\n')
		o.text, text = text[:end], text[end+1:]
		for i := o.between(0); i < len(o.text); {
			start, fault := i, errNotObject
			if o.members = o.members[:0]; o.text[i] == '{' {
				if i = o.container(i, 0); i >= 0 {
					fault = nil
				} else if fault = o.fault(^i); ^i == len(o.text) {
					fault = errors.New("the line ends inside a JSON object: each row must be on one line, as the first is")
				}
			}
			end := i
			if fault == nil {
				if i = o.between(i); i < len(o.text) && o.text[i] != '{' {
					fault = o.fault(i)
				}
			}
			if fault != nil {
				if err := o.reject(o.line, o.text[start:], fault); err != nil {
					return err
				}
				break
			}
			if err := o.row(o.text[start:end], o.members, o.line); err != nil {
				return err
			}
		}
	}
	return nil
}

// between passes what may come between objects.
func (o *objects) between(i int) int {
	for {
		switch i = o.space(i); {
		case o.at(i) == ',', o.at(i) == '\x1e':
			i++
		case o.at(i) == byteOrderMark[0] && strings.HasPrefix(o.text[i:], byteOrderMark):
			i += len(byteOrderMark)
		default:
			return i
		}
	}
}

func (o *objects) fault(at int) error {
	if o.deep {
		return errDeep
	}
	return fmt.Errorf("invalid JSON at %.20q", o.text[at:])
}

// stream reads the whole objects in text that may end anywhere, and returns
// their size. After a fault nothing can be read, and o.line is the fault's.
func (o *objects) stream(text string, last bool) (size int, fault, err error) {
	const longestToken = len(`\ud83d\ude00`)
	o.text = text
	advance := func(to int) { o.line, size = o.line+int64(strings.Count(text[size:to], "\n")), to }
	for {
		advance(o.between(size))
		end := ^size
		switch c := o.at(size); {
		case size == len(text) && last && o.inArray:
			return size, errors.New("the file ends inside a JSON array"), nil
		case size == len(text):
			return size, nil, nil
		case c == '[' && !o.inArray, c == ']' && o.inArray:
			o.inArray, size = !o.inArray, size+1
			continue
		case c == '{':
			o.members = o.members[:0]
			end = o.container(size, 0)
		case len(text)-size >= len(byteOrderMark) || last:
			return size, fmt.Errorf("a row must be a JSON object, and this is %.20q", text[size:]), nil
		}
		switch {
		case end >= 0:
			if err := o.row(text[size:end], o.members, o.line); err != nil {
				return size, nil, err
			}
			advance(end)
		case !last && !o.deep && len(text)-^end < longestToken:
			return size, nil, nil
		case ^end == len(text):
			return size, errors.New("the file ends inside a JSON object"), nil
		default:
			advance(^end)
			return size, o.fault(^end), nil
		}
	}
}
