package engine

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"example.com/drover/infra/internal/folder"
	"example.com/drover/infra/internal/queue"
)

// journalRoom is the least free space with which a JetStream is started in the data folder.
const journalRoom = 256 << 10

// checkDisk fails if the data folder has no room for a journal. JetStream itself does not say so.
func (n *Node) checkDisk() error {
	room, err := folder.New(n.Settings.DataDir).Room(context.Background())
	if err == nil && room.Total > 0 && room.Free < journalRoom {
		return fmt.Errorf("cannot keep jobs' records in %s: %w", n.Settings.DataDir, syscall.ENOSPC)
	}
	return nil
}

// makeJournalRoom is checkDisk for a server, which gives up the data folder's
// reserve so that it can remove jobs.
func (n *Node) makeJournalRoom(ctx context.Context) error {
	short := n.checkDisk()
	if short == nil {
		return nil
	}
	n.Access.Namespace.SpendDiskReserve(ctx)
	if err := n.checkDisk(); err != nil {
		return err
	}
	n.Log.Warn("gave up the data folder's reserve", "error", short)
	return nil
}

// awaitJournalRoom repeats makeJournalRoom until ctx ends, and tells of each failure.
func (n *Node) awaitJournalRoom(ctx context.Context, tell func(error)) error {
	for err := n.makeJournalRoom(ctx); err != nil; err = n.makeJournalRoom(ctx) {
		tell(err)
		select {
		case <-ctx.Done():
			return err
		case <-time.After(n.Settings.Heartbeat / 2):
		}
	}
	return nil
}

// restartJetStream mends serve's own JetStream, which takes no more writes once
// one has failed. It waits for room first, until ctx ends.
func (n *Node) restartJetStream(ctx context.Context, conn *queue.Conn) error {
	if err := n.awaitJournalRoom(ctx, conn.NoteFull); err != nil {
		return nil // the server is stopping
	}
	conn.NoteFull(nil)
	return conn.Restart()
}
