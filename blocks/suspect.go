package blocks

import (
	"context"
	"errors"
	"sync"
	"time"

	"example.com/drover/blocks/object"
)

// A Suspect is a replica that a reader has found corrupt or missing. That may be
// out of date, or the reader's own fault, so it is only a reason to look.
type Suspect struct {
	Store string `json:"store" maxLength:"255"`
	Key   string `json:"key" maxLength:"64"`
}

const (
	// reportTime is the longest that a report holds up its reader.
	reportTime = 2 * time.Second
	// Within reportPause a process reports a replica once, and at most reportsInPause in all.
	reportPause    = 5 * time.Second
	reportsInPause = 32
)

// An informer passes suspects on.
type informer struct {
	tell func(context.Context, Suspect) error

	mu    sync.Mutex
	since time.Time
	told  map[Suspect]bool
}

// ReportTo says where readers report suspects. It must come before any read.
func (s *Stores) ReportTo(tell func(context.Context, Suspect) error) { s.informer.tell = tell }

// note reports a replica if a failure to read it calls for that. It does so before
// the read goes on, since the process may be about to end.
func (in *informer) note(ctx context.Context, s Suspect, expected bool, err error) {
	topic := s
	if expected && errors.Is(err, object.ErrNotFound) {
		topic.Key = "" // one look at the store finds all that it lacks
	} else if !errors.Is(err, ErrCorrupt) {
		return
	}
	if in.tell != nil && in.isNews(topic) {
		ctx, cancel := context.WithTimeout(ctx, reportTime)
		defer cancel()
		_ = in.tell(ctx, s) // or else the next reader does, or the scrub
	}
}

func (in *informer) isNews(topic Suspect) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if time.Since(in.since) > reportPause {
		in.since, in.told = time.Now(), map[Suspect]bool{}
	}
	if in.told[topic] || len(in.told) == reportsInPause {
		return false
	}
	in.told[topic] = true
	return true
}
