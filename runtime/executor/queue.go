package executor

import "io"

const minAhead, maxAhead = 2, 32

// A runQueue hands out runs in order. It opens some ahead, so that the host
// waits for their stores all at once.
type runQueue struct {
	runs   []run // not yet opened
	opened []io.ReadCloser
	ahead  int
}

func (e *engine) queue(runs []run) runQueue {
	return runQueue{runs: runs, ahead: min(max(int(e.Info.Memory/memoryPerRun), minAhead), maxAhead)}
}

// next returns a run for the caller to close, or io.EOF.
func (q *runQueue) next() (io.ReadCloser, error) {
	for ; len(q.runs) > 0 && len(q.opened) < q.ahead; q.runs = q.runs[1:] {
		source, err := q.runs[0]()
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
