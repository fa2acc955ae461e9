package worker

import (
	"fmt"
	"slices"
	"sync"

	"example.com/drover/functions/mr/mask"
)

// logEdgeBytes is how much of the start of a log is kept, and of its end.
const logEdgeBytes = 128 << 10

// An attemptLog keeps the start and the end of what an attempt logs.
type attemptLog struct {
	mu         sync.Mutex
	head, tail []byte
	total      int64
	mask       *mask.Mask
	hider      *mask.Writer // if there is a mask
}

// hide keeps secrets out of the rest of the log.
func (l *attemptLog) hide(m *mask.Mask) {
	l.end()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.mask, l.hider = m, m.Writer((*logEdges)(l))
}

// masked returns a message without the secrets that the log hides.
func (l *attemptLog) masked(message string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.mask.String(message)
}

// end logs what has been held back as the start of a secret.
func (l *attemptLog) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.hider != nil {
		_ = l.hider.Flush() // to memory
	}
}

func (l *attemptLog) write(p []byte) {
	if len(p) == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.hider != nil {
		_, _ = l.hider.Write(p)
	} else {
		_, _ = (*logEdges)(l).Write(p)
	}
}

// logEdges is a log that is locked, and takes text that has been masked.
type logEdges attemptLog

func (l *logEdges) Write(p []byte) (int, error) {
	l.total += int64(len(p))
	n := min(len(p), logEdgeBytes-len(l.head))
	l.head = append(l.head, p[:n]...)
	if l.tail = append(l.tail, lastEdge(p[n:])...); len(l.tail) > 2*logEdgeBytes {
		l.tail = append(l.tail[:0], lastEdge(l.tail)...)
	}
	return len(p), nil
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
