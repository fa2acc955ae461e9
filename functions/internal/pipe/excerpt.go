package pipe

import (
	"bytes"

	"example.com/drover/functions/mr"
)

// Lines is a run of whole input lines.
type Lines struct {
	Data   []byte
	Offset int64 // of Data within its file, taking each line end as one byte

	piece  *mr.Piece
	number int64     // of the first line, within the piece
	owner  *mr.Piece // the piece if it has a process to itself, or nil
}

// cut splits the lines before the one that starts at i.
func (l Lines) cut(i int) (head, tail Lines) {
	head, tail = l, l
	head.Data, tail.Data = l.Data[:i], l.Data[i:]
	tail.Offset += int64(i)
	tail.number += int64(bytes.Count(head.Data, []byte("\n")))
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

// first returns a copy of the first line.
func (e excerpt) first() excerpt {
	head, _ := e[0].cut(bytes.IndexByte(e[0].Data, '\n') + 1)
	head.Data = bytes.Clone(head.Data)
	return excerpt{head}
}

// sample returns up to n single lines, spread over the excerpt.
func (e excerpt) sample(n int) []excerpt {
	halves := e.halve()
	if halves == nil || n == 1 {
		return []excerpt{e.first()}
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
