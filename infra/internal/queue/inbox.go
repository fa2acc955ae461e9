package queue

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/drover/coordinator"
	"example.com/drover/runtime/task"
)

// An inbox passes the stored reports to one term of a leader, in order.
//
// The stream echoes each message that it stores, and what the echoes miss is
// read from the stream's leader. There is no consumer: an ordered one lives on
// one server, and if JetStream puts it on a server that hangs, the client
// library asks for it there for ever.
type inbox struct {
	*Conn
	deliver func(coordinator.Message)

	mu       sync.Mutex
	stream   jetstream.Stream
	position uint64 // up to which messages have been delivered
}

func (c *Conn) reportStream(ctx context.Context) (jetstream.Stream, error) {
	config := jetstream.StreamConfig{
		Name: reportStream, Subjects: []string{reportSubject}, Storage: jetstream.FileStorage,
		RePublish: &jetstream.RePublish{Source: reportSubject, Destination: echoSubject},
	}
	if c.own != nil { // its workers end with it
		config.Storage = jetstream.MemoryStorage
	}
	stream, err := c.Stream(ctx, config)
	if err != nil || stream.CachedInfo().Config.RePublish != nil {
		return stream, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	kept := stream.CachedInfo().Config
	kept.RePublish = config.RePublish
	return c.js.UpdateStream(ctx, kept)
}

const readingReports = "read the reports"

// openInbox delivers reports until ctx ends.
func (c *Conn) openInbox(ctx context.Context, deliver func(coordinator.Message)) (*inbox, error) {
	stream, err := c.reportStream(ctx)
	if err != nil {
		return nil, c.Note(readingReports, err)
	}
	in := &inbox{Conn: c, deliver: deliver, stream: stream}
	if err := c.listen(ctx, echoSubject, func(m *nats.Msg) { in.echoed(ctx, m) }); err != nil {
		return nil, err
	}
	go func() {
		for ctx.Err() == nil {
			_ = in.sync(ctx) // it has been noted
			select {
			case <-ctx.Done():
			case <-time.After(c.Heartbeat):
			}
		}
	}()
	return in, nil
}

func (in *inbox) echoed(ctx context.Context, m *nats.Msg) {
	sequence, _ := strconv.ParseUint(m.Header.Get(jetstream.SequenceHeader), 10, 64)
	in.mu.Lock()
	defer in.mu.Unlock()
	if sequence > in.position && in.readTo(ctx, sequence-1) == nil && sequence > in.position {
		in.take(sequence, m.Data)
	}
}

// sync delivers all that is stored now. It makes the stream again if that has gone.
func (in *inbox) sync(ctx context.Context) error {
	in.mu.Lock()
	before := in.position
	in.mu.Unlock()
	stream, err := in.reportStream(ctx)
	if err != nil {
		return in.Note(readingReports, err)
	}
	now := stream.CachedInfo()
	if leaderless(now) {
		return in.Note(readingReports, jetstream.ErrNoStreamResponse)
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if !now.Created.Equal(in.stream.CachedInfo().Created) || now.State.LastSeq < before {
		in.position = 0 // it is another stream, or has lost its end
	}
	in.stream = stream
	return in.Note(readingReports, in.readTo(ctx, now.State.LastSeq))
}

func (in *inbox) readTo(ctx context.Context, last uint64) error {
	for in.position < last {
		limited, cancel := context.WithTimeout(ctx, callTimeout)
		m, err := in.stream.GetMsg(limited, in.position+1, jetstream.WithGetMsgSubject(reportSubject))
		cancel()
		switch {
		case errors.Is(err, jetstream.ErrMsgNotFound): // the rest have been trimmed
			in.position = last
		case err != nil:
			return err
		default:
			in.take(m.Sequence, m.Data)
		}
	}
	return nil
}

func (in *inbox) take(sequence uint64, data []byte) {
	in.position = sequence
	batch := decode[[]*task.Report](in.Conn, data)
	if batch == nil {
		return
	}
	for i, report := range *batch {
		message := coordinator.Message{Report: report}
		if i == len(*batch)-1 { // only then may the batch be trimmed
			message.Position = sequence
		}
		in.deliver(message)
	}
}

// trim drops the messages up to a position.
func (in *inbox) trim(ctx context.Context, position uint64) {
	in.mu.Lock()
	stream, position := in.stream, min(position, in.position)
	in.mu.Unlock()
	if position > 0 {
		_ = stream.Purge(ctx, jetstream.WithPurgeSequence(position+1)) // or the next trim does it
	}
}
