package executor

import (
	"fmt"
	"io"
	"os"
)

// A spillFile holds any number of runs, so that spills cost one descriptor.
type spillFile struct {
	engine *engine
	file   *os.File
	size   int64
}

// A section is where a run lies in a spillFile.
type section struct{ start, end int64 }

// add stores the run that fill writes. A failure is left with the engine.
func (s *spillFile) add(fill func(*output)) section {
	start := s.size
	out := output{write: s.write, fail: s.engine.fail}
	defer out.release()
	fill(&out)
	out.flush()
	return section{start, s.size}
}

func (s *spillFile) write(p []byte) (err error) {
	s.engine.progress()
	if s.file == nil {
		var dir string
		if dir, err = s.engine.folder(""); err == nil {
			s.file, err = os.CreateTemp(dir, "spill-")
		}
	}
	if err == nil {
		_, err = s.file.Write(p)
	}
	if err != nil {
		return fmt.Errorf("cannot spill to the scratch disk: %w", err)
	}
	s.size += int64(len(p))
	return nil
}

func (s *spillFile) run(at section) run {
	return func() (io.ReadCloser, error) {
		return io.NopCloser(io.NewSectionReader(s.file, at.start, at.end-at.start)), nil
	}
}

func (s *spillFile) close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is needed any more
		_ = os.Remove(s.file.Name())
		s.file = nil
	}
}
