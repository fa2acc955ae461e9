package child

import (
	"bytes"
	"io"
	"strings"
	"sync"
	"time"

	"example.com/drover/runtime/child/internal/wire"
)

// A logSwitch passes what a child prints to the log of its current attempt, and
// drops what it prints between attempts.
type logSwitch struct {
	mu    sync.Mutex
	to    io.Writer
	held  []byte // may be the start of wire.EndOfLog
	ended chan struct{}
	crash []byte // the start of the latest report of the Go runtime
}

const maxCrash = 400

func newLogSwitch(to io.Writer) *logSwitch {
	return &logSwitch{to: to, ended: make(chan struct{}, 1)}
}

func (l *logSwitch) attach(to io.Writer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.to = to
}

func (l *logSwitch) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	text, _, ended := bytes.Cut(append(l.held, p...), []byte(wire.EndOfLog))
	l.held = nil
	if i := bytes.LastIndexByte(text, 0); !ended && i >= 0 && strings.HasPrefix(wire.EndOfLog, string(text[i:])) {
		text, l.held = text[:i], bytes.Clone(text[i:])
	}
	if len(text) > 0 {
		l.noteCrash(text)
		_, _ = l.to.Write(text) // a broken log must not block the child
	}
	if ended {
		l.to, l.crash = io.Discard, nil
		select {
		case l.ended <- struct{}{}:
		default:
		}
	}
	return len(p), nil
}

// noteCrash keeps the first line of a crash, which the stacks after it would
// push out of any tail. The runtime writes that line in parts.
func (l *logSwitch) noteCrash(text []byte) {
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(line, []byte("panic: ")) || bytes.HasPrefix(line, []byte("fatal error: ")) {
			l.crash = []byte{}
		}
		if l.crash != nil && !bytes.HasSuffix(l.crash, []byte("\n")) {
			l.crash = append(l.crash, line[:min(len(line), maxCrash-len(l.crash))]...)
		}
	}
}

func (l *logSwitch) lastWords() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.TrimSpace(string(l.crash))
}

// awaitEnd reports whether the attempt's log came to its end in time.
func (l *logSwitch) awaitEnd(limit time.Duration) bool {
	select {
	case <-l.ended:
		return true
	case <-time.After(limit):
		return false
	}
}
