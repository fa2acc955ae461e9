package feed

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/drover/blocks/ingest"
)

// pullBytes is how much of a stream may be on its way.
const pullBytes = 4 << 20

// A stream reads JetStream through a consumer of its own, which acknowledges nothing.
// At any doubt the connection and the consumer are made anew, from the cursor.
type stream struct {
	address
	options  []nats.Option
	untilEnd bool
	end      int64 // past the last message when the stream was first reached

	conn     *nats.Conn
	js       jetstream.JetStream
	consumer jetstream.Consumer
	messages jetstream.MessagesContext
	received uint64    // from this consumer
	heard    time.Time // the last message or survey
	doubted  bool      // the last survey found messages that have not come since
}

func newStream(a address, o Options, secure *tls.Config) (*stream, error) {
	s := &stream{address: a, untilEnd: o.UntilEnd, options: []nats.Option{
		nats.Name("drover ingest"), nats.NoReconnect(), nats.Timeout(callTimeout / 2),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}), // the default prints them
	}}
	switch {
	case o.SASL != "":
		return nil, errors.New("--sasl is for Kafka")
	case o.Creds != "":
		s.options = append(s.options, nats.UserCredentials(o.Creds))
	case a.user != "" && a.password != "":
		s.options = append(s.options, nats.UserInfo(a.user, a.password))
	case a.user+a.password != "":
		s.options = append(s.options, nats.Token(a.user+a.password))
	}
	if secure != nil {
		s.options = append(s.options, nats.Secure(secure))
	}
	return s, nil
}

func (s *stream) Name() string { return "nats-" + s.name }

func (s *stream) Close() []byte {
	if s.messages != nil {
		s.messages.Stop()
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = s.js.DeleteConsumer(ctx, s.name, s.consumer.CachedInfo().Name) // or else it lapses
	}
	if s.conn != nil {
		s.conn.Close()
	}
	s.conn, s.messages = nil, nil
	return nil
}

// trouble prefers the connection's own error, since a lack of permission shows only as a timeout.
func (s *stream) trouble(err error) error { return s.away(cmp.Or(s.conn.LastError(), err)) }

func (s *stream) open(ctx context.Context, c *ingest.Cursor) (err error) {
	if s.conn, err = nats.Connect(strings.Join(s.hosts, ","), s.options...); err != nil {
		return s.away(err)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if s.js, err = jetstream.New(s.conn); err != nil {
		return err
	}
	found, err := s.js.Stream(ctx, s.name)
	if err != nil {
		return s.trouble(err)
	}
	info := found.CachedInfo()
	if info.Config.Retention != jetstream.LimitsPolicy {
		return fmt.Errorf("%v has %v retention, so reading would remove its messages before they are stored; ingest a stream with Limits retention that has it as a source",
			s.address, info.Config.Retention)
	}
	// A stream has no id, and the time of its making does not outlast a restore, so it is known by its messages.
	end := int64(info.State.LastSeq) + 1
	c.Pass(ingest.NoPartition, 1)
	from, err := c.Resume(ingest.NoPartition, int64(info.State.FirstSeq), end, info.State.FirstTime)
	if err != nil {
		return err
	}
	s.consumer, err = found.CreateConsumer(ctx, jetstream.ConsumerConfig{
		Description: "drover ingest", DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: uint64(from),
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1,
		InactiveThreshold: cmp.Or(info.Config.ConsumerLimits.InactiveThreshold, 30*time.Second),
	})
	if err == nil {
		s.messages, err = s.consumer.Messages(jetstream.PullMaxBytes(pullBytes + 2*int(s.conn.MaxPayload())))
	}
	if err != nil {
		return s.trouble(err)
	}
	s.end, s.received, s.heard, s.doubted = cmp.Or(s.end, end), 0, time.Now(), false
	return nil
}

func (s *stream) Poll(ctx context.Context, c *ingest.Cursor) error {
	if ctx.Err() != nil {
		return io.EOF
	} else if s.conn == nil {
		return s.open(ctx, c)
	}
	waiting, cancel := context.WithTimeout(ctx, ingest.PollWait)
	defer cancel()
	within, before := jetstream.NextContext(waiting), s.received
	for waiting.Err() == nil {
		m, err := s.messages.Next(within)
		if err != nil && errors.Is(err, waiting.Err()) {
			break
		} else if err != nil {
			return s.trouble(err)
		}
		meta, err := m.Metadata()
		if err != nil {
			return s.trouble(err)
		}
		if s.received++; meta.Sequence.Consumer != s.received { // one was lost on its way
			s.Close()
			return nil
		}
		r := streamRecord(m, meta)
		c.Drop(r.Partition, r.Offset)
		if err := c.Deliver(&r); err != nil {
			return err
		} else if s.untilEnd && r.Offset+1 >= s.end {
			return io.EOF
		}
	}
	if s.received > before {
		s.heard, s.doubted = time.Now(), false
	} else if time.Since(s.heard) >= surveyInterval || s.untilEnd && !s.doubted {
		return s.survey(ctx, c)
	}
	return nil
}

// survey finds out whether a consumer is quiet because it has delivered everything.
func (s *stream) survey(ctx context.Context, c *ingest.Cursor) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	info, err := s.consumer.Info(ctx)
	s.heard = time.Now()
	switch {
	case errors.Is(err, jetstream.ErrConsumerNotFound): // it has lapsed during a long commit
		s.Close()
	case err != nil:
		return s.trouble(err)
	case info.NumPending == 0 && info.Delivered.Consumer == s.received:
		if s.doubted = false; s.untilEnd {
			c.Drop(ingest.NoPartition, s.end)
			return io.EOF
		}
	case s.doubted:
		s.Close()
	default:
		s.doubted = true
	}
	return nil
}

func streamRecord(m jetstream.Msg, meta *jetstream.MsgMetadata) ingest.Record {
	r := ingest.Record{Subject: m.Subject(), Partition: ingest.NoPartition, Offset: int64(meta.Sequence.Stream), Time: meta.Timestamp, Value: m.Data()}
	if r.Value == nil {
		r.Value = []byte{}
	}
	if headers := m.Headers(); len(headers) > 0 {
		for _, name := range slices.Sorted(maps.Keys(headers)) {
			for _, value := range headers[name] {
				r.Headers = append(r.Headers, ingest.Header{Name: name, Value: []byte(value)})
			}
		}
	}
	return r
}
