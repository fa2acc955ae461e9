package queue

import (
	"context"

	"github.com/nats-io/nats.go"
)

const commitSubject = "drover.committed"

// TellCommit says, without guarantee, that the namespace has changed.
func (c *Conn) TellCommit() { c.send(commitSubject, nil) }

// Commits returns a channel that has a signal after each TellCommit, or run of them, until ctx ends.
func (c *Conn) Commits(ctx context.Context) (<-chan struct{}, error) {
	told := make(chan struct{}, 1)
	return told, c.listen(ctx, commitSubject, func(*nats.Msg) {
		select {
		case told <- struct{}{}:
		default:
		}
	})
}
