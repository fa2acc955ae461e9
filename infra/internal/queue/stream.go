package queue

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Stream returns a stream. If there is none it makes it, with the connection's replicas.
func (c *Conn) Stream(ctx context.Context, config jetstream.StreamConfig) (stream jetstream.Stream, err error) {
	if !c.nats.IsConnected() {
		return nil, nats.ErrDisconnected
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if stream, err = c.js.Stream(ctx, config.Name); !errors.Is(err, jetstream.ErrStreamNotFound) {
		return stream, err
	}
	if config.Replicas == 0 {
		if config.Replicas, err = c.replicas(); err != nil {
			return nil, err
		}
	}
	return c.js.CreateStream(ctx, config)
}

// Store publishes to a stream on disk, and waits for its answer.
func (c *Conn) Store(ctx context.Context, stream, subject string, data []byte, options ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	ack, err := c.js.Publish(ctx, subject, data, options...)
	if activity := "write " + stream; err == nil {
		_ = c.Note(activity, nil)
	} else if causeOf(err) == silent && c.own == nil && c.probing.CompareAndSwap(false, true) {
		go func() {
			defer c.probing.Store(false)
			if err := c.probe(stream); causeOf(err) == diskFull {
				_ = c.Note(activity, err)
			}
		}()
	}
	return ack, err
}

// probe finds out whether a stream's disk has failed it. Such a stream leaves
// writes unanswered, but tells why if it is asked to purge, even nothing.
func (c *Conn) probe(name string) error {
	stream, err := c.js.Stream(context.Background(), name)
	if err != nil {
		return err
	}
	return stream.Purge(context.Background(), jetstream.WithPurgeSubject("drover.nothing"))
}

// replicas is how many copies a new stream gets. Only a server can say whether it is in a cluster.
func (c *Conn) replicas() (int, error) {
	server := c.nats.ConnectedServerId()
	switch {
	case c.Replicas > 0 && c.own == nil:
		return c.Replicas, nil
	case c.nats.ConnectedClusterName() != "":
		return 3, nil
	case server == "" || server != c.nats.ConnectedServerId():
		return 0, nats.ErrDisconnected
	}
	return 1, nil
}

// leaderless reports whether a stream has no leader, so that what it says of itself may be stale.
func leaderless(info *jetstream.StreamInfo) bool {
	return info.Cluster != nil && info.Config.Replicas > 1 && info.Cluster.Leader == ""
}
