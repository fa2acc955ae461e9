package join

import (
	"bufio"
	"encoding/binary"
	"io"
	"os"
	"slices"

	"example.com/drover/functions/mr"
)

// merge joins shuffled rows. It keeps a key's right rows, and streams its left
// ones past them.
func (j *joiner) merge(t *mr.Task) error {
	rest, err := j.columns(t)
	if err != nil {
		return err
	}
	out, err := j.newOutput(t, rest)
	if err != nil {
		return err
	}
	rights := &spool{dir: t.TempDir, limit: int(t.Memory / 16)} // growing takes as much again
	defer rights.close()
	return t.Groups(func(g *mr.Group) error {
		if err := j.mergeKey(g, rights, out); err != nil {
			return err
		}
		return rights.reset()
	})
}

func (j *joiner) mergeKey(g *mr.Group, rights *spool, out *output) (err error) {
	matched := false
	for value := range g.Values() {
		switch from, rest := value[0], value[1:]; {
		case from&unkeyed != 0:
			err = out.alone(g.Key, int(from&^unkeyed), rest)
		case from == right:
			err = rights.add(rest)
		case rights.rows > 0:
			matched = true
			err = rights.each(func(other []byte) error { return out.row(g.Key, left, rest, other) })
		case j.keep[left]:
			err = out.alone(g.Key, left, rest)
		}
		if err != nil {
			return err
		}
	}
	if matched || !j.keep[right] {
		return nil
	}
	return rights.each(func(rest []byte) error { return out.alone(g.Key, right, rest) })
}

// A spool holds rows, each after its length. Whenever they pass its limit in
// memory they move to the end of a file.
type spool struct {
	dir   func() (string, error)
	limit int

	rows    int64
	memory  []byte
	file    *os.File
	spilled int64 // bytes
	reader  *bufio.Reader
	row     []byte
}

func (s *spool) add(row []byte) (err error) {
	s.rows++
	s.memory = append(binary.AppendUvarint(s.memory, uint64(len(row))), row...)
	if len(s.memory) < s.limit {
		return nil
	}
	if s.file == nil {
		dir, err := s.dir()
		if err == nil {
			s.file, err = os.CreateTemp(dir, "join")
		}
		if err != nil {
			return err
		}
		s.reader = bufio.NewReaderSize(nil, 64<<10)
	}
	n, err := s.file.WriteAt(s.memory, s.spilled)
	s.memory, s.spilled = s.memory[:0], s.spilled+int64(n)
	return err
}

// each calls fn for each row, in the order that they were added.
func (s *spool) each(fn func(row []byte) error) error {
	if s.spilled > 0 {
		if err := s.eachSpilled(fn); err != nil {
			return err
		}
	}
	for data := s.memory; len(data) > 0; {
		size, n := binary.Uvarint(data)
		if err := fn(data[n:][:size]); err != nil {
			return err
		}
		data = data[n:][size:]
	}
	return nil
}

func (s *spool) eachSpilled(fn func(row []byte) error) error {
	s.reader.Reset(io.NewSectionReader(s.file, 0, s.spilled))
	for {
		size, err := binary.ReadUvarint(s.reader)
		if err == io.EOF {
			return nil
		}
		if err == nil {
			s.row = slices.Grow(s.row[:0], int(size))[:size]
			_, err = io.ReadFull(s.reader, s.row)
		}
		if err == nil {
			err = fn(s.row)
		}
		if err != nil {
			return err
		}
	}
}

func (s *spool) reset() error {
	s.rows, s.memory = 0, s.memory[:0]
	if s.spilled == 0 {
		return nil
	}
	s.spilled = 0
	return s.file.Truncate(0)
}

// close leaves the file to go with the scratch folder.
func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}
