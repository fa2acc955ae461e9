package sim

import (
	"example.com/drover/coordinator/internal/lead"
	"example.com/drover/runtime/task"
)

// A reportStream stores reports, and echoes each to the leaders. The first is at position 1.
type reportStream struct {
	stored  []*task.Report
	trimmed int // how many are gone
}

// An inbox is how far a leader has been given a stream's reports.
type inbox struct {
	stream    *reportStream
	delivered int
}

func (w *world) store(r *task.Report) {
	w.reports.stored = append(w.reports.stored, r)
	for _, l := range w.listeners {
		w.post(l.readReports)
	}
}

// readReports delivers what a leader has missed, at an echo and at each heartbeat.
func (l *leader) readReports() {
	if l.deaf || l.stopped {
		return
	}
	if l.stream != l.reports {
		l.inbox = inbox{stream: l.reports}
	}
	for l.delivered = max(l.delivered, l.stream.trimmed); l.delivered < len(l.stream.stored); {
		r := l.stream.stored[l.delivered]
		l.delivered++
		l.trace("report %s %s by %s", r.Attempt.Task, r.Outcome, r.Attempt.ID)
		l.Receive(lead.Message{Report: r, Position: uint64(l.delivered)})
	}
	l.drive()
}

func (l *leader) trim(position uint64) {
	for s := l.stream; s.trimmed < min(int(position), l.delivered); s.trimmed++ {
		s.stored[s.trimmed] = nil
	}
}

// broadcast sends a heartbeat or a start to whoever listens.
func (w *world) broadcast(m lead.Message) {
	for _, l := range w.listeners {
		w.post(func() { l.Receive(m); l.drive() })
	}
}
