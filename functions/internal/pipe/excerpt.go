package pipe

import (
	"bytes"

	"example.com/drover/functions/mr"
)

// Lines is a stretch of whole input lines, or none for an empty file.
type Lines struct {
	Data    []byte
	Offsets []int64 // of each line within its file, if the Mapper asks for them

	piece  *mr.Piece
	number int64 // of the first line, within the piece
	at     int64 // of Data within the spool, if the input is spooled
	aside  bool  // it is one long line, which lasts as long as the attempt
}

// offsetsOf returns where each line of a chunk starts in its file.
func offsetsOf(p *mr.Piece, c mr.Chunk) (offsets []int64) {
	offset, end := c.Offset, 0
	for line := range bytes.Lines(c.Data) {
		offsets = append(offsets, offset)
		offset, end = offset+int64(len(line)), end+len(line)
		if len(c.CRLF) > 0 && int(c.CRLF[0]) == end-1 {
			offset, c.CRLF = offset+1, c.CRLF[1:]
		}
	}
	if p.Offset == 0 && c.Line == 0 {
		offsets[0] = 0 // with its byte order mark
	}
	return offsets
}

func countLines(data []byte) int { return bytes.Count(data, []byte("\n")) }

// cut splits the lines before the one that starts at i.
func (l Lines) cut(i int) (head, tail Lines) {
	head, tail = l, l
	head.Data, tail.Data = l.Data[:i], l.Data[i:]
	n := countLines(head.Data)
	if l.Offsets != nil {
		head.Offsets, tail.Offsets = l.Offsets[:n], l.Offsets[n:]
	}
	tail.number += int64(n)
	tail.at += int64(i)
	return head, tail
}

// An excerpt is a stretch of a task's input, held so that it can be fed again.
type excerpt []Lines

// halve returns two excerpts of about equal size, or nil for less than two lines.
func (e excerpt) halve() []excerpt {
	if len(e) > 1 {
		return []excerpt{e[:len(e)/2], e[len(e)/2:]}
	}
	data := e[0].Data
	i := bytes.LastIndexByte(data[:len(data)/2], '\n') + 1
	if i == 0 {
		i = bytes.IndexByte(data, '\n') + 1
	}
	if i == len(data) {
		return nil
	}
	head, tail := e[0].cut(i)
	return []excerpt{{head}, {tail}}
}

// first returns a copy of each of the first n lines.
func (e excerpt) first(n int) (lines excerpt) {
	for _, rest := range e {
		if rest.aside && len(lines) < n {
			lines = append(lines, rest)
			continue
		}
		for len(rest.Data) > 0 && len(lines) < n {
			var line Lines
			line, rest = rest.cut(bytes.IndexByte(rest.Data, '\n') + 1)
			line.Data = bytes.Clone(line.Data)
			lines = append(lines, line)
		}
	}
	return lines
}

// last returns a copy of the last line.
func (l Lines) last() excerpt {
	_, line := l.cut(bytes.LastIndexByte(l.Data[:max(len(l.Data)-1, 0)], '\n') + 1)
	return excerpt{line}.first(1)
}

// sample returns up to n lines, spread over the excerpt.
func (e excerpt) sample(n int) excerpt {
	halves := e.halve()
	if halves == nil || n == 1 {
		return e.first(1)
	}
	return append(halves[0].sample(n/2), halves[1].sample(n/2)...)
}

// A store holds copies of lines, in memory that is used again after reset.
type store struct {
	excerpt
	data []byte
}

func (s *store) add(l Lines) {
	start := len(s.data)
	s.data = append(s.data, l.Data...)
	l.Data = s.data[start:]
	s.excerpt = append(s.excerpt, l)
}

func (s *store) reset() { s.excerpt, s.data = s.excerpt[:0], s.data[:0] }
