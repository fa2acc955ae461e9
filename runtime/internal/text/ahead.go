package text

import "io"

const (
	// aheadAfter spares small files, and those of which only the start is wanted.
	aheadAfter   = 2 << 20
	aheadBuffers = 4
)

// An ahead reads a long source in a goroutine of its own, so that decompressing
// a file, which only one task can do, overlaps the work on its lines.
type ahead struct {
	src   io.Reader
	taken int

	free, full chan []byte
	err        error // once full is closed
	held, rest []byte
}

func (a *ahead) Read(p []byte) (n int, err error) {
	if a.taken < aheadAfter {
		n, err = a.src.Read(p)
		a.taken += n
		return n, err
	}
	if a.full == nil {
		a.free, a.full = make(chan []byte, aheadBuffers), make(chan []byte, aheadBuffers)
		for range aheadBuffers {
			a.free <- make([]byte, chunkBytes)
		}
		go a.run()
	}
	for ; len(a.rest) == 0; a.rest = a.held {
		if a.held != nil {
			a.free <- a.held[:chunkBytes]
		}
		if a.held = <-a.full; a.held == nil {
			return 0, a.err
		}
	}
	n = copy(p, a.rest)
	a.rest = a.rest[n:]
	return n, nil
}

func (a *ahead) run() {
	defer close(a.full)
	for buffer := range a.free {
		size := 0
		for n := 0; size < len(buffer) && a.err == nil; size += n {
			n, a.err = a.src.Read(buffer[size:])
		}
		if a.full <- buffer[:size]; a.err != nil {
			return
		}
	}
}

// stop returns once the source is no longer read.
func (a *ahead) stop() {
	if a.full == nil {
		return
	}
	close(a.free)
	for range a.free {
	}
	for range a.full {
	}
}
