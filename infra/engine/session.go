package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"example.com/drover/coordinator"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/disk"
	"example.com/drover/coordinator/server"
	"example.com/drover/infra/internal/heap"
	"example.com/drover/infra/internal/queue"
)

// The files of a job's folder, beside JetStream's.
const (
	lockFile   = "lock"        // held by the process that has the job open
	statusFile = "status.json" // spares a listing from reading every journal
	specFile   = "spec"        // as submitted; it can be read while another process has the journal
	socketLink = "socket"      // to the API of the process that has the job open
)

// errLive means that another process has a job open.
var errLive = errors.New("another process is running the job")

// A session is an embedded job that is open: a JetStream of its own, since two servers cannot
// share a folder, a coordinator and, while there is work, a worker.
type session struct {
	*coordinator.Coordinator
	node    *Node
	id, dir string
	lock    *flock.Flock
	conn    *queue.Conn
	remains disk.Remains // once it is closed

	ctx        context.Context // ends when the coordinator stops, with its error
	stop       context.CancelFunc
	stopped    chan struct{}
	working    sync.Once
	stopWorker func()
}

// openSession starts the coordinator of a job's folder, or fails with errLive.
func (n *Node) openSession(id string) (*session, error) {
	heap.Tune(int64(n.Settings.Memory))
	r := &session{node: n, id: id, dir: n.Settings.Path("runs", id), stopped: make(chan struct{}), stopWorker: func() {}}
	if err := n.checkDisk(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(r.dir, 0o700); err != nil {
		return nil, err
	}
	r.lock = flock.New(filepath.Join(r.dir, lockFile))
	locked, err := r.lock.TryLock()
	if err == nil && !locked {
		err = errLive
	}
	if err != nil {
		return nil, err
	}
	if r.conn, err = queue.Embed(r.dir, false, queueOptions(n.Settings, n.Log)); err != nil {
		return nil, errors.Join(err, r.lock.Unlock())
	}
	cfg := n.coordinatorConfig(r.conn)
	cfg.NewID, cfg.Slots, cfg.Interrupted = func() string { return id }, n.Settings.Slots, interrupted
	cfg.Memory = n.Settings.JobMemory(n.Settings.Memory)
	r.Coordinator = coordinator.New(cfg)

	leading, stop := context.WithCancel(context.Background())
	ended, end := context.WithCancelCause(leading)
	r.ctx, r.stop = ended, stop
	go func() {
		defer close(r.stopped)
		err := r.Run(leading)
		if err != nil {
			err = cmp.Or(n.checkDisk(), err)
		}
		end(err)
	}()
	select {
	case <-r.Leading():
		return r, nil
	case <-r.stopped:
		r.shut()
		return nil, context.Cause(ended)
	}
}

const interrupted = "interrupted: the process that ran the job has stopped"

// listenAfter spares a short job the making of a socket. Another process waits for that, or for the job's end.
const listenAfter = 100 * time.Millisecond

// work starts the worker, and lets other processes reach the job.
func (r *session) work() {
	r.working.Do(func() {
		ctx, cancel := context.WithCancel(r.ctx)
		var running sync.WaitGroup
		running.Go(func() {
			if err := r.node.Work(ctx, r.conn, 0, 0); err != nil {
				r.Abort(err)
			}
		})
		running.Go(func() {
			select {
			case <-ctx.Done():
				return
			case <-time.After(listenAfter):
			}
			if err := listen(ctx, r.dir, server.Config{Service: r.Coordinator}); err != nil {
				r.node.Log.Warn("other commands cannot reach this job", "error", err)
			}
		})
		r.stopWorker = func() {
			cancel()
			running.Wait()
		}
	})
}

// listen serves an API on a socket, to which a folder gets a link. The socket is in a
// temporary folder, since its path must be short.
func listen(ctx context.Context, home string, cfg server.Config) error {
	dropSocket(home)
	dir, err := os.MkdirTemp("", "drover-")
	if err != nil {
		return err
	}
	defer dropSocket(home)
	socket := filepath.Join(dir, socketLink)
	if err := os.Symlink(socket, filepath.Join(home, socketLink)); err != nil {
		return errors.Join(err, os.Remove(dir))
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	cfg.Functions, cfg.Private = Functions, true
	return server.Serve(ctx, listener, cfg)
}

// dropSocket removes a job's socket: this process's, or one that a dead process has left.
func dropSocket(dir string) {
	link := filepath.Join(dir, socketLink)
	if socket, err := os.Readlink(link); err == nil {
		for _, name := range []string{link, socket, filepath.Dir(socket)} {
			_ = os.Remove(name)
		}
	}
}

// save notes a status for listings.
func (r *session) save(status api.Job) error {
	data, err := json.Marshal(status)
	if err != nil {
		return err
	}
	name := filepath.Join(r.dir, statusFile)
	if err := os.WriteFile(name+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(name+".new", name)
}

// close saves the job's status and stops everything. A folder that holds no job is removed.
func (r *session) close() error {
	r.stopWorker()
	settle(r.Coordinator)
	status, err := r.Job(r.ctx, r.id)
	if err == nil {
		err = r.save(status)
	}
	if err == nil && status.State.Ended() {
		err = r.note()
	}
	r.stop()
	<-r.stopped
	r.shut()
	if api.KindOf(err) == api.NotFound {
		r.node.dropNote(r.id)
		return os.RemoveAll(r.dir)
	}
	return err
}

func (r *session) shut() {
	r.conn.Close()
	dropSocket(r.dir)
	_ = r.lock.Unlock() // at worst it is held until the process ends
}
