package ingest

import "bytes"

// A splitter finds where records end in text that comes in pieces.
type splitter interface {
	// next returns the length of the record that data begins with, or 0 if it is not whole.
	// It is then given the same record again, with more, and does not scan the start twice.
	next(data []byte) int
}

// lineEnds splits at line feeds.
type lineEnds struct{ seen int }

func (s *lineEnds) next(data []byte) (n int) {
	i := bytes.IndexByte(data[s.seen:], '\n')
	if i < 0 {
		s.seen = len(data)
		return 0
	}
	n, s.seen = s.seen+i+1, 0
	return n
}

// rowEnds splits CSV at LF, CRLF or CR, but not within a quoted cell, whatever the separator.
type rowEnds struct {
	seen   int
	quoted bool
	within bool // past the start of an unquoted cell, where a quote is text
}

func (s *rowEnds) next(data []byte) int {
	for i := s.seen; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"' && !s.within:
			s.quoted = !s.quoted
		case s.quoted, c == ' ':
		case c == '\r' && i+1 == len(data): // it may be half of CRLF
			s.seen = i
			return 0
		case c == '\n', c == '\r' && data[i+1] != '\n':
			*s = rowEnds{}
			return i + 1
		default:
			s.within = c != ',' && c != ';' && c != '\t' && c != '|'
		}
	}
	s.seen = len(data)
	return 0
}

// valueEnds splits JSON at the line feeds that are outside objects and arrays.
type valueEnds struct {
	seen, depth     int
	quoted, escaped bool
}

func (s *valueEnds) next(data []byte) int {
	for i := s.seen; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\n' && s.depth <= 0:
			*s = valueEnds{}
			return i + 1
		case s.escaped:
			s.escaped = false
		case c == '"':
			s.quoted = !s.quoted
		case s.quoted:
			s.escaped = c == '\\'
		case c == '{', c == '[':
			s.depth++
		case c == '}', c == ']':
			s.depth--
		}
	}
	s.seen = len(data)
	return 0
}
