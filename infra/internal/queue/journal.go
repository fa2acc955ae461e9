package queue

import (
	"context"
	"errors"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"example.com/drover/coordinator"
)

// markSubject is for the records that belong to no job.
const markSubject = journalSubject + "_lead"

// Journal returns the job journal: one stream, with a subject for each job.
func (c *Conn) Journal() coordinator.Journal { return journal{c} }

type journal struct{ *Conn }

func (j journal) open(ctx context.Context) (jetstream.Stream, error) {
	return j.Stream(ctx, jetstream.StreamConfig{Name: journalStream, Subjects: []string{journalSubject + "*"}, Storage: jetstream.FileStorage})
}

func (j journal) Read(ctx context.Context, after uint64, fn func(string, []byte) error) (uint64, error) {
	last, err := j.read(ctx, after, fn)
	return last, j.Note("read the journal", err)
}

func (j journal) read(ctx context.Context, after uint64, fn func(string, []byte) error) (uint64, error) {
	stream, err := j.open(ctx)
	if err != nil {
		return 0, err
	}
	end := stream.CachedInfo().State.LastSeq
	if end <= after {
		return end, nil
	}
	// The newest records may have been forgotten, and a consumer may be served
	// by a replica that lags, so ask the stream's leader where to stop.
	last, err := stream.GetLastMsgForSubject(ctx, journalSubject+"*")
	if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && last.Sequence <= after {
		return end, nil
	} else if err != nil {
		return 0, err
	}
	consumer, err := stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1,
		InactiveThreshold: 2 * callTimeout, MaxResetAttempts: 1,
	})
	if err != nil {
		return 0, err
	}
	messages, err := consumer.Messages(jetstream.PullMaxBytes(16 << 20))
	if err != nil {
		return 0, err
	}
	defer messages.Stop()
	for after < last.Sequence {
		m, err := messages.Next(jetstream.NextMaxWait(callTimeout))
		if err != nil {
			return 0, err
		}
		meta, err := m.Metadata()
		if err == nil && m.Subject() != markSubject {
			err = fn(strings.TrimPrefix(m.Subject(), journalSubject), m.Data())
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			return 0, err
		}
		after = meta.Sequence.Stream
	}
	return max(after, end), nil
}

func (j journal) Append(ctx context.Context, after uint64, job string, record []byte) (uint64, error) {
	subject := journalSubject + job
	if job == "" {
		subject = markSubject
	}
	ack, err := j.Store(ctx, journalStream, subject, record, jetstream.WithExpectLastSequence(after))
	if err = j.Note("write the journal", err); err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}

func (j journal) Forget(ctx context.Context, job string) error {
	stream, err := j.open(ctx)
	if err != nil {
		return err
	}
	return stream.Purge(ctx, jetstream.WithPurgeSubject(journalSubject+job))
}
