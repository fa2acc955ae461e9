package pipe

import (
	"errors"
	"io"
	"os"
	"slices"

	"example.com/drover/functions/mr"
)

// tolerate is for a job that allows rejects. The split waits in one file, and a
// process's output in another until the process has succeeded. One that fails
// is run again from the start without its bad lines, so the result is what a job
// that allows none would give for the remaining lines.
func (m *mapping) tolerate() (err error) {
	r := &replay{mapping: m}
	if r.input, err = newSpool(m.t); err != nil {
		return err
	}
	defer r.input.close()
	if r.output, err = newSpool(m.t); err != nil {
		return err
	}
	defer r.output.close()

	var processes [][]spooled
	err = m.read(func(l Lines, first bool) error {
		if first {
			processes = append(processes, nil)
		}
		l.at = r.input.size
		processes[len(processes)-1] = append(processes[len(processes)-1], spooledOf(l))
		_, err := r.input.Write(l.Data)
		return err
	})
	for i := 0; err == nil && i < len(processes); i++ {
		err = r.settle(processes[i])
	}
	return err
}

// Spooled lines have their Data in a spool.
type spooled struct {
	Lines
	size int
}

func spooledOf(l Lines) spooled {
	size := len(l.Data)
	l.Data = nil
	return spooled{l, size}
}

// A replay feeds processes from a spool.
type replay struct {
	*mapping
	input, output *spool
	loaded        []byte
}

// load returns lines that are valid until the next call.
func (r *replay) load(s spooled) (Lines, error) {
	r.loaded = slices.Grow(r.loaded[:0], s.size)[:s.size]
	s.Data = r.loaded
	_, err := r.input.file.ReadAt(s.Data, s.at)
	return s.Lines, err
}

// settle sends to the sink what one process prints for the good lines of its input.
func (r *replay) settle(input []spooled) error {
	p, failure := r.run(input)
	if failure != nil {
		good, err := r.sift(input, failure)
		switch {
		case errors.Is(err, errNoCulprit):
		case err != nil || len(good) == 0:
			return err
		default:
			p, failure = r.run(good)
		}
	}
	if failure != nil {
		return r.failed(input[0].Lines, input[len(input)-1].Lines, failure)
	}
	p.report.count(r.t)
	return r.Sink.drain(r.output.content())
}

// run leaves the command's output in the spool.
func (r *replay) run(input []spooled) (*process, error) {
	if err := r.output.reset(); err != nil {
		return nil, err
	}
	p, err := r.start(r.t.Context(), input[0].piece, r.t.Log(), copyTo(r.output))
	if err != nil {
		return nil, err
	}
	for _, s := range input {
		l, err := r.load(s)
		if err != nil {
			p.abort()
			return nil, err
		}
		if !r.feed(p.spend, l) {
			break
		}
	}
	return p, p.finish()
}

// sift rejects the bad lines of a process that has failed, and returns the
// others. It holds them in memory a batch at a time.
func (r *replay) sift(input []spooled, failure error) (good []spooled, err error) {
	s := &search{mapping: r.mapping, ctx: r.t.Context()}
	var batch store
	for i, next := range input {
		l, err := r.load(next)
		if err != nil {
			return nil, err
		}
		if batch.add(l); i == 0 && !s.warranted(failure, batch.excerpt) {
			break
		}
		if i == len(input)-1 || int64(len(batch.data)) >= min(max(r.t.Memory/16, 1<<20), 64<<20) {
			if err := s.sift(batch.excerpt); err != nil {
				return nil, err
			}
			batch.reset()
		}
	}
	if s.rejected == 0 {
		return nil, errNoCulprit
	}
	return s.good, nil
}

// A spool is a scratch file.
type spool struct {
	file *os.File
	size int64
}

func newSpool(t *mr.Task) (*spool, error) {
	dir, err := t.TempDir()
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, "mapper-")
	return &spool{file: file}, err
}

func (s *spool) Write(p []byte) (int, error) {
	n, err := s.file.WriteAt(p, s.size)
	s.size += int64(n)
	return n, err
}

func (s *spool) content() io.Reader { return io.NewSectionReader(s.file, 0, s.size) }

func (s *spool) reset() error {
	s.size = 0
	return s.file.Truncate(0)
}

func (s *spool) close() { _ = s.file.Close() } // the worker removes the folder
