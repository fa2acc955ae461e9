package feed

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"example.com/drover/blocks/ingest"
)

// fetchBytes is how much a broker sends at once, unless one batch is larger.
const fetchBytes = 4 << 20

// A topic reads the committed records of every partition of a Kafka topic, in no consumer group.
type topic struct {
	address
	options  []kgo.Opt
	untilEnd bool
	ends     map[int32]int64 // of the partitions when the topic was first reached

	client   *kgo.Client
	reading  map[int32]bool // the partitions that the client has been given
	behind   map[int32]bool // those that it has not read up to their ends
	surveyed time.Time
	idle     bool // the last poll found nothing
}

func newTopic(a address, o Options, secure *tls.Config) (*topic, error) {
	t := &topic{address: a, untilEnd: o.UntilEnd, options: []kgo.Opt{
		kgo.SeedBrokers(a.hosts...), kgo.ClientID("drover-ingest"), kgo.DisableClientMetrics(), kgo.RequestRetries(2),
		kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxWait(5 * ingest.PollWait), kgo.MetadataMinAge(time.Second),
		// A transaction's marker moves the position too, and only the cursor says where to go on.
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
	}}
	mechanism, known := map[string]sasl.Mechanism{
		"":              plain.Auth{User: a.user, Pass: a.password}.AsMechanism(),
		"plain":         plain.Auth{User: a.user, Pass: a.password}.AsMechanism(),
		"scram-sha-256": scram.Auth{User: a.user, Pass: a.password}.AsSha256Mechanism(),
		"scram-sha-512": scram.Auth{User: a.user, Pass: a.password}.AsSha512Mechanism(),
	}[strings.ToLower(o.SASL)]
	switch {
	case o.Creds != "":
		return nil, errors.New("--creds is for NATS")
	case !known:
		return nil, errors.New("--sasl must be plain, scram-sha-256 or scram-sha-512")
	case a.user != "" && a.password != "":
		t.options = append(t.options, kgo.SASL(mechanism))
	case a.user+a.password+o.SASL != "":
		return nil, errors.New("SASL needs both a user and a password: write kafka://USER:PASSWORD@HOST/TOPIC")
	}
	if secure != nil {
		t.options = append(t.options, kgo.DialTLSConfig(secure))
	}
	return t, nil
}

func (t *topic) Name() string { return "kafka-" + t.name }

func (t *topic) Close() []byte {
	if t.client != nil {
		t.client.Close()
	}
	t.client = nil
	return nil
}

func (t *topic) Poll(ctx context.Context, c *ingest.Cursor) (err error) {
	if ctx.Err() != nil {
		return io.EOF
	}
	if t.client == nil {
		if t.client, err = kgo.NewClient(t.options...); err != nil {
			return err
		}
		t.reading, t.behind = map[int32]bool{}, map[int32]bool{}
		return t.survey(ctx, c)
	}
	if time.Since(t.surveyed) >= surveyInterval {
		if err := t.survey(ctx, c); err != nil {
			return err
		}
	}
	waiting, cancel := context.WithTimeout(ctx, ingest.PollWait)
	defer cancel()
	fetches := t.client.PollFetches(waiting)
	if t.idle = len(fetches) == 0 || fetches.Err0() != nil && errors.Is(fetches.Err0(), waiting.Err()); t.idle {
		fetches = nil
	}
	for _, fetch := range fetches {
		for _, fetched := range fetch.Topics {
			if err := c.Identify(topicID(fetched.TopicID)); err != nil {
				return err
			}
			for _, p := range fetched.Partitions {
				if p.Err != nil {
					return t.failed(p.Err)
				} else if err := t.deliver(c, p); err != nil {
					return err
				}
			}
		}
	}
	if t.untilEnd && len(t.behind) == 0 {
		return io.EOF
	}
	return nil
}

// failed returns what a fetch's error means for Poll.
func (t *topic) failed(err error) error {
	switch _, lost := errors.AsType[*kgo.ErrDataLoss](err); {
	case lost, errors.Is(err, kerr.OffsetOutOfRange): // the next survey tells what has gone
		t.Close()
		return nil
	case kerr.IsRetriable(err), kgo.IsRetryableBrokerErr(err):
		return t.away(err)
	}
	return fmt.Errorf("%v: %w", t.address, err)
}

func (t *topic) deliver(c *ingest.Cursor, p kgo.FetchPartition) error {
	for _, m := range p.Records {
		// Other gaps are compaction, or transactions that were aborted.
		c.Drop(p.Partition, min(p.LogStartOffset, m.Offset))
		r := ingest.Record{Partition: p.Partition, Offset: m.Offset, Time: m.Timestamp, Key: m.Key, Value: m.Value}
		for _, h := range m.Headers {
			r.Headers = append(r.Headers, ingest.Header{Name: h.Key, Value: h.Value})
		}
		if m.Attrs.IsControl() {
			c.Pass(p.Partition, m.Offset+1)
		} else if err := c.Deliver(&r); err != nil {
			return err
		}
	}
	if n := len(p.Records); n > 0 && p.Records[n-1].Offset+1 >= t.ends[p.Partition] {
		delete(t.behind, p.Partition)
	}
	return nil
}
