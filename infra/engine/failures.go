package engine

import (
	"context"
	"encoding/json"
	"errors"
	"os"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/disk"
)

// keptFolder has a note for each embedded job that may be keeping work, so that
// bounding that takes no look at all the others. A note is empty while its job
// runs, and then holds its disk.Remains.
const keptFolder = "kept"

func (n *Node) writeNote(id string, data []byte) error {
	if err := os.MkdirAll(n.Settings.Path(keptFolder), 0o700); err != nil {
		return err
	}
	return os.WriteFile(n.Settings.Path(keptFolder, id), data, 0o600)
}

func (n *Node) dropNote(id string) { _ = os.Remove(n.Settings.Path(keptFolder, id)) } // most jobs have none

func (n *Node) noted() (ids []string) {
	entries, _ := os.ReadDir(n.Settings.Path(keptFolder)) // there may be no such folder
	for _, e := range entries {
		ids = append(ids, e.Name())
	}
	return ids
}

// note writes down what a job that has ended keeps.
func (r *session) note() (err error) {
	if r.remains, err = r.Remains(r.ctx, r.id); err != nil {
		return err
	}
	if r.remains.Bytes < disk.Negligible {
		r.node.dropNote(r.id)
		return nil
	}
	data, err := json.Marshal(r.remains)
	return errors.Join(err, r.node.writeNote(r.id, data))
}

// bound clears the failed jobs that are in surplus, perhaps since others have just succeeded.
func (e *Embedded) bound(ctx context.Context, successes []disk.Remains) (err error) {
	ended, opened := successes, 0
	for _, id := range e.node.noted() {
		var kept disk.Remains
		data, _ := os.ReadFile(e.node.Settings.Path(keptFolder, id)) // one that cannot be read is made again
		if json.Unmarshal(data, &kept) != nil && opened < expireAtOnce {
			// Its process was killed, or is still at work.
			err = errors.Join(err, e.visit(id, func(r *session) error {
				opened++
				_, err := api.Wait(ctx, r, id)
				if err == nil {
					kept, err = r.Remains(ctx, id)
				}
				return err
			}))
		}
		ended = append(ended, kept)
	}
	bound := disk.Bound{Size: int64(e.node.Settings.FailedSize), Stores: func() []api.Store { return e.node.stores(ctx) }}
	for id, why := range bound.Surplus(ended) {
		err = errors.Join(err, e.visit(id, func(r *session) error { return r.Clear(ctx, id, why) }))
	}
	return err
}

// visit opens a job for a moment, unless another process has it open or has removed it.
func (e *Embedded) visit(id string, do func(*session) error) error {
	r, err := e.node.openSession(id)
	if errors.Is(err, errLive) {
		return nil
	} else if err != nil {
		return err
	}
	if err = do(r); api.KindOf(err) == api.NotFound {
		err = nil
	}
	return errors.Join(err, r.close())
}
