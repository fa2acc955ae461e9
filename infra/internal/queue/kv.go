package queue

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"example.com/drover/blocks"
	"example.com/drover/infra/kv"
)

const (
	// kvPatience covers the election of a new JetStream leader.
	kvPatience = 20 * time.Second
	tryTimeout = 4 * time.Second
)

// A streamKV is a KV in a stream that keeps the last message of each subject,
// as JetStream's own buckets do. Unlike those it is read only through the
// stream's leader, since a follower's answer may be stale.
type streamKV struct {
	conn   *Conn
	js     jetstream.JetStream
	config jetstream.StreamConfig
	prefix string
	stream atomic.Pointer[jetstream.Stream]
}

// KV returns the KV in the named bucket, which is made at first use.
func (c *Conn) KV(bucket string) blocks.KV {
	prefix := "drover.kv." + bucket + "."
	return &streamKV{conn: c, js: c.js, prefix: prefix, config: jetstream.StreamConfig{
		Name:              "DROVER_KV_" + bucket,
		Subjects:          []string{prefix + ">"},
		MaxMsgsPerSubject: 1,
		Storage:           jetstream.FileStorage,
	}}
}

func (k *streamKV) open(ctx context.Context) (jetstream.Stream, error) {
	if stream := k.stream.Load(); stream != nil {
		return *stream, nil
	}
	stream, err := k.conn.Stream(ctx, k.config)
	if err == nil {
		k.stream.Store(&stream)
	}
	return stream, err
}

// The activities of a KV, for the connection's account of its trouble.
const (
	reading = "read the KV"
	writing = "write the KV"
)

// try repeats a call through an outage that may pass.
func (k *streamKV) try(ctx context.Context, activity string, call func(context.Context, jetstream.Stream) error) error {
	for start := time.Now(); ; {
		limited, cancel := context.WithTimeout(ctx, tryTimeout)
		stream, err := k.open(limited)
		if err == nil {
			err = call(limited, stream)
		}
		cancel()
		if errors.Is(err, blocks.ErrConflict) {
			return err
		}
		if err = k.conn.Note(activity, err); err == nil {
			return nil
		}
		k.stream.Store(nil) // it may have been wiped
		outage, _ := errors.AsType[*Outage](err)
		if outage != nil && outage.Lasting() || time.Since(start) > kvPatience || k.js.Conn().IsClosed() {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// last returns a key's message. A deleted key may still have an empty one.
func (k *streamKV) last(ctx context.Context, stream jetstream.Stream, key string) ([]byte, uint64, error) {
	msg, err := stream.GetLastMsgForSubject(ctx, k.prefix+key)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	return msg.Data, msg.Sequence, nil
}

// Get implements blocks.KV.
func (k *streamKV) Get(ctx context.Context, key string) (value []byte, revision uint64, err error) {
	if err := kv.CheckKey(key); err != nil {
		return nil, 0, err
	}
	err = k.try(ctx, reading, func(ctx context.Context, stream jetstream.Stream) (err error) {
		value, revision, err = k.last(ctx, stream, key)
		return err
	})
	if len(value) == 0 {
		return nil, 0, err
	}
	return value, revision, err
}

// Swap implements blocks.KV. If the answer to a write is lost, the write that
// repeats it may conflict with it.
func (k *streamKV) Swap(ctx context.Context, key string, value []byte, revision uint64) (next uint64, err error) {
	if err := kv.CheckKey(key); err != nil {
		return 0, err
	}
	err = k.try(ctx, writing, func(ctx context.Context, stream jetstream.Stream) (err error) {
		store := func(expected uint64) (*jetstream.PubAck, error) {
			return k.conn.Store(ctx, k.config.Name, k.prefix+key, value, jetstream.WithExpectLastSequencePerSubject(expected))
		}
		ack, err := store(revision)
		if revision == 0 && conflicts(err) { // perhaps only with the mark of a deletion
			old, mark, lastErr := k.last(ctx, stream, key)
			if lastErr != nil {
				return lastErr
			} else if len(old) == 0 {
				ack, err = store(mark)
			}
		}
		if conflicts(err) {
			return blocks.ErrConflict
		} else if err != nil {
			return err
		}
		next = ack.Sequence
		return nil
	})
	return next, err
}

// Delete swaps in an empty message, and then drops that.
func (k *streamKV) Delete(ctx context.Context, key string, revision uint64) error {
	marker, err := k.Swap(ctx, key, nil, revision)
	if err != nil {
		return err
	}
	return k.try(ctx, writing, func(ctx context.Context, stream jetstream.Stream) error {
		return stream.Purge(ctx, jetstream.WithPurgeSubject(k.prefix+key), jetstream.WithPurgeSequence(marker+1))
	})
}

// Keys implements blocks.KV.
func (k *streamKV) Keys(ctx context.Context, prefix string) (keys []string, err error) {
	err = k.try(ctx, reading, func(ctx context.Context, _ jetstream.Stream) error {
		// Info changes the handle that it is called on, so it gets its own.
		stream, err := k.js.Stream(ctx, k.config.Name)
		if err != nil {
			return err
		}
		info, err := stream.Info(ctx, jetstream.WithSubjectFilter(k.prefix+prefix+">"))
		if err != nil {
			return err
		}
		if leaderless(info) {
			return jetstream.ErrNoStreamResponse
		}
		for subject := range info.State.Subjects {
			keys = append(keys, strings.TrimPrefix(subject, k.prefix))
		}
		return nil
	})
	slices.Sort(keys)
	return keys, err
}
