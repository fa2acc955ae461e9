package worker

import (
	"fmt"
	"slices"
	"sync"
)

// logEdgeBytes is how much of the start of a log is kept, and of its end.
const logEdgeBytes = 128 << 10

// An attemptLog keeps the start and the end of what an attempt logs.
type attemptLog struct {
	mu         sync.Mutex
	head, tail []byte
	total      int64
}

func (l *attemptLog) write(p []byte) {
	if len(p) == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.total += int64(len(p))
	n := min(len(p), logEdgeBytes-len(l.head))
	l.head = append(l.head, p[:n]...)
	if l.tail = append(l.tail, lastEdge(p[n:])...); len(l.tail) > 2*logEdgeBytes {
		l.tail = append(l.tail[:0], lastEdge(l.tail)...)
	}
}

func lastEdge(p []byte) []byte { return p[max(len(p)-logEdgeBytes, 0):] }

func (l *attemptLog) text() []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	var gap []byte
	if n := l.total - 2*logEdgeBytes; n > 0 {
		gap = fmt.Appendf(nil, "\n[%d bytes left out]\n", n)
	}
	return slices.Concat(l.head, gap, lastEdge(l.tail))
}
