package queue

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/drover/blocks/keyed"
)

// The subject of the keyed tables' log ends in its id, so nothing meant for one log reaches another in its place.
const (
	tableStream       = "DROVER_TABLES"
	tableSubjects     = "drover.tables."
	tableEchoSubjects = "drover.stored.tables."

	readingTables = "read the tables' log"
	writingTables = "write the tables' log"
)

// trustLeader is how long after a write the stream's leader is believed about the log's end. One that is cut off
// goes on answering after another is elected, but no election begins within four seconds of a write.
const trustLeader = time.Second

// A tableLog is a keyed.Log. As with reports, the stream echoes what it stores, and there is no consumer.
type tableLog struct {
	*Conn
	stream      jetstream.Stream
	id          string
	first, last uint64

	name    string // begins the ids of its messages
	count   atomic.Uint64
	written atomic.Pointer[time.Time] // when the last append that succeeded was sent
	end     atomic.Uint64             // the highest that it has seen
}

// TableLog is a keyed.Opener.
func (c *Conn) TableLog(ctx context.Context, echo func(uint64, []byte)) (keyed.Log, error) {
	l := &tableLog{Conn: c, name: rand.Text()[:12]}
	config := jetstream.StreamConfig{Name: tableStream, Subjects: []string{tableSubjects + rand.Text()}, Storage: jetstream.FileStorage}
	if c.own == nil {
		id := strings.TrimPrefix(config.Subjects[0], tableSubjects)
		config.RePublish, config.Duplicates = &jetstream.RePublish{Source: config.Subjects[0], Destination: tableEchoSubjects + id}, 3*kvPatience
	}
	err := l.persist(ctx, readingTables, func(ctx context.Context) (err error) {
		if l.stream, err = c.Stream(ctx, config); err == nil && leaderless(l.stream.CachedInfo()) {
			return jetstream.ErrNoStreamResponse
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	info := l.stream.CachedInfo()
	l.id, l.first, l.last = strings.TrimPrefix(info.Config.Subjects[0], tableSubjects), max(info.State.FirstSeq, 1), info.State.LastSeq
	if !l.Shared() {
		return l, nil
	}
	return l, c.listen(ctx, tableEchoSubjects+l.id, func(m *nats.Msg) {
		position, _ := strconv.ParseUint(m.Header.Get(jetstream.SequenceHeader), 10, 64)
		l.saw(position)
		echo(position, m.Data)
	})
}

func (l *tableLog) ID() string                   { return l.id }
func (l *tableLog) Bounds() (first, last uint64) { return l.first, l.last }
func (l *tableLog) Shared() bool                 { return l.own == nil }

func (l *tableLog) saw(position uint64) uint64 {
	for {
		if old := l.end.Load(); old >= position || l.end.CompareAndSwap(old, position) {
			return max(old, position)
		}
	}
}

// persist repeats a call through an outage that may pass. The first try is brief, since an answer that is lost in an election never comes.
func (l *tableLog) persist(ctx context.Context, activity string, call func(context.Context) error) error {
	for start, limit := time.Now(), tryTimeout/2; ; limit = tryTimeout {
		if !l.Shared() {
			limit = kvPatience
		}
		limited, cancel := context.WithTimeout(ctx, limit)
		err := call(limited)
		if cancel(); errors.Is(err, keyed.ErrGone) {
			return err
		} else if err = l.Note(activity, err); err == nil {
			return nil
		}
		outage, _ := errors.AsType[*Outage](err)
		switch {
		case l.id != "" && l.replaced(ctx):
			return keyed.ErrGone
		case outage != nil && outage.Lasting(), !l.Shared(), time.Since(start) > kvPatience, l.nats.IsClosed():
			return err
		case !l.pause(ctx):
			return context.Cause(ctx)
		}
	}
}

func (l *tableLog) replaced(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, tryTimeout/4)
	defer cancel()
	now, err := l.js.Stream(ctx, tableStream)
	return errors.Is(err, jetstream.ErrStreamNotFound) || err == nil && now.CachedInfo().Config.Subjects[0] != tableSubjects+l.id
}

// Append gives a record an id, by which the stream knows it if it is sent again.
func (l *tableLog) Append(ctx context.Context, record []byte) (position uint64, err error) {
	var options []jetstream.PublishOpt
	if l.Shared() {
		options = append(options, jetstream.WithMsgID(l.name+strconv.FormatUint(l.count.Add(1), 36)))
	}
	sent := false
	err = l.persist(ctx, writingTables, func(ctx context.Context) error {
		if !l.nats.IsConnected() { // or it would be kept, and sent at any later time
			return nats.ErrDisconnected
		}
		began, before := time.Now(), max(l.end.Load(), l.last)
		ack, err := l.Store(ctx, tableStream, tableSubjects+l.id, record, options...)
		if sent = sent || !errors.Is(err, jetstream.ErrNoStreamResponse); err != nil {
			return err
		}
		if ack.Sequence <= before && !ack.Duplicate { // the stream has lost its end
			return cmp.Or(l.Discard(ctx), keyed.ErrGone)
		}
		if position = ack.Sequence; l.saw(position) == position && !ack.Duplicate {
			l.written.Store(&began)
		}
		return nil
	})
	if err != nil && !sent && !errors.Is(err, keyed.ErrGone) {
		err = fmt.Errorf("%w: %w", err, keyed.ErrBusy)
	}
	return position, err
}

// End asks the stream's leader while that is sure to be the only one, and otherwise appends an empty record.
func (l *tableLog) End(ctx context.Context) (uint64, error) {
	if written := l.written.Load(); written != nil && time.Since(*written) < trustLeader {
		limited, cancel := context.WithDeadline(ctx, written.Add(2*trustLeader))
		defer cancel()
		if last, err := l.stream.GetLastMsgForSubject(limited, tableSubjects+l.id); err == nil && last.Sequence >= l.first {
			return l.saw(last.Sequence), nil
		}
	}
	position, err := l.Append(ctx, nil)
	if err != nil && !errors.Is(err, keyed.ErrGone) {
		err = fmt.Errorf("%w: %w", err, keyed.ErrBusy)
	}
	return position, err
}

func (l *tableLog) Read(ctx context.Context, position uint64) (record []byte, err error) {
	err = l.persist(ctx, readingTables, func(ctx context.Context) error {
		m, err := l.stream.GetMsg(ctx, position)
		if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && m.Subject != tableSubjects+l.id {
			return keyed.ErrGone
		} else if err == nil {
			record = m.Data
		}
		return err
	})
	return record, err
}

func (l *tableLog) Trim(ctx context.Context, position uint64) error {
	return l.persist(ctx, writingTables, func(ctx context.Context) error {
		return l.stream.Purge(ctx, jetstream.WithPurgeSubject(tableSubjects+l.id), jetstream.WithPurgeSequence(position))
	})
}

func (l *tableLog) Discard(ctx context.Context) error {
	if l.replaced(ctx) {
		return nil
	}
	l.Log.Warn("the keyed tables' log has lost its end, so they go on from their last flushes")
	return l.js.DeleteStream(ctx, tableStream)
}
