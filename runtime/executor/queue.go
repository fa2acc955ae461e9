package executor

import "io"

const minAhead, maxAhead = 2, 32

// A runQueue hands out runs in order. It opens some ahead, so that the host
// waits for their stores all at once.
type runQueue struct {
	open      func(i int) (io.ReadCloser, error)
	at, count int // runs from at on are not yet opened
	opened    []io.ReadCloser
	ahead     int
}

func (e *engine) queue(count int, open func(int) (io.ReadCloser, error)) runQueue {
	return runQueue{open: open, count: count, ahead: min(max(int(e.Info.Memory/memoryPerRun), minAhead), maxAhead)}
}

// next returns a run for the caller to close, or io.EOF.
func (q *runQueue) next() (io.ReadCloser, error) {
	for ; q.at < q.count && len(q.opened) < q.ahead; q.at++ {
		source, err := q.open(q.at)
		if err != nil {
			return nil, err
		}
		q.opened = append(q.opened, source)
	}
	if len(q.opened) == 0 {
		return nil, io.EOF
	}
	source := q.opened[0]
	q.opened = q.opened[1:]
	return source, nil
}

func (q *runQueue) close() {
	for _, source := range q.opened {
		_ = source.Close() // it was not even read
	}
	*q = runQueue{}
}
