package child

import (
	"bytes"
	"io"
	"strings"
	"sync"
	"time"

	"example.com/drover/functions/mr/mask"
	"example.com/drover/functions/mr/proc"
	"example.com/drover/runtime/child/internal/wire"
)

// A logSwitch passes what a child prints to the log of its current attempt, and
// drops what it prints between attempts.
type logSwitch struct {
	mu    sync.Mutex
	hider *mask.Writer // in front of the rest
	to    io.Writer
	tail  proc.Tail
	held  []byte // may be the start of wire.EndOfLog
	ended chan struct{}
	crash []byte // the start of the latest report of the Go runtime
}

const maxCrash = 400

// A log is where an attempt's text goes, and what it must not show.
type log struct {
	io.Writer
	mask *mask.Mask
}

func newLogSwitch(to log) *logSwitch {
	l := &logSwitch{ended: make(chan struct{}, 1), to: to}
	l.hider = to.mask.Writer((*maskedSwitch)(l))
	return l
}

// attach begins an attempt, unless that is the first.
func (l *logSwitch) attach(to log) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.to == io.Discard {
		l.to, l.hider = to, to.mask.Writer((*maskedSwitch)(l))
	}
}

// A maskedSwitch is a logSwitch that is locked, and takes text without secrets.
type maskedSwitch logSwitch

func (l *maskedSwitch) Write(text []byte) (int, error) {
	(*logSwitch)(l).noteCrash(text)
	_, _ = l.tail.Write(text)
	return l.to.Write(text)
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
		_, _ = l.hider.Write(text) // a broken log must not block the child
	}
	if ended {
		_ = l.hider.Flush()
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

// lastWords is for a child that has ended.
func (l *logSwitch) lastWords() (crash string, tail proc.Tail) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.hider.Flush()
	return strings.TrimSpace(string(l.crash)), l.tail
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
