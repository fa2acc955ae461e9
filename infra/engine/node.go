// Package engine wires Drover's parts together. Embedded jobs, serve and a
// cluster use the same coordinator, worker and queue; only the adapters differ.
package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks"
	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/keyed"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/object"
	"example.com/drover/coordinator"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/cache"
	"example.com/drover/coordinator/registry"
	"example.com/drover/coordinator/secret"
	"example.com/drover/functions/builtin"
	"example.com/drover/functions/mr"
	"example.com/drover/infra/internal/folder"
	"example.com/drover/infra/internal/heap"
	"example.com/drover/infra/internal/queue"
	"example.com/drover/infra/kv"
	"example.com/drover/infra/settings"
	"example.com/drover/infra/source"
	"example.com/drover/infra/store"
	"example.com/drover/infra/store/awss3"
	"example.com/drover/infra/taskfs"
	"example.com/drover/runtime/task"
	"example.com/drover/runtime/worker"
)

// Functions are those that this program runs by name.
var Functions = registry.Functions(builtin.All())

// A Node is one process's access to the stores and the namespace.
type Node struct {
	Settings *settings.Settings
	Access   *files.Access
	Secrets  *secret.Store
	Log      *slog.Logger
	kv       blocks.KV
	local    bool        // the KV is in the data folder
	leading  atomic.Bool // its coordinator
}

// Local returns a node whose namespace is in the data folder, where every
// embedded command and serve share it.
func Local(s *settings.Settings, log *slog.Logger) (*Node, error) {
	n, err := newNode(s, log, kv.NewFolder(s.Path("namespace")))
	if err == nil {
		n.local, n.Access.Tables = true, folderTables{keyed.NewCatalog(n.Access.Namespace), n}
		n.keepScratch(nil)
		n.Access.Namespace.Home, n.Access.Namespace.Disk = folderHome{s.DataDir, s.Stores == ""}, folder.New(s.DataDir)
	}
	return n, err
}

// Join returns a node of a cluster, whose JetStream holds the namespace. It does not wait for NATS.
func Join(s *settings.Settings, log *slog.Logger) (*Node, *queue.Conn, error) {
	options := queueOptions(s, log)
	options.Build = source.Build()
	conn, err := queue.Dial(s.NATSURL, options)
	if err != nil {
		return nil, nil, err
	}
	n, err := newNode(s, log, conn.KV("state"))
	if err != nil {
		conn.Close()
		return nil, nil, err
	}
	n.Access.Namespace.Home, n.Access.Namespace.Leads = jetStreamHome(conn.Addresses), n.leading.Load
	return n, conn, nil
}

func queueOptions(s *settings.Settings, log *slog.Logger) queue.Options {
	return queue.Options{
		Heartbeat: s.Heartbeat, Replicas: s.NATSReplicas, Log: log,
		Credentials: s.NATSCreds, CA: s.NATSCA, Cert: s.NATSCert, Key: s.NATSKey,
	}
}

func newNode(s *settings.Settings, log *slog.Logger, state blocks.KV) (*Node, error) {
	if err := os.MkdirAll(s.DataDir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the data folder: %w", err)
	}
	sites := store.Default(s.Path("store"), s.Host)
	if s.Stores != "" {
		var err error
		if sites, err = store.Parse(s.Stores); err != nil {
			return nil, api.Errorf(api.Invalid, "", "%v", err)
		}
	}
	stores := blocks.NewStores(sites, blocks.Config{Host: s.Host, BlockSize: int64(s.BlockSize), Replicas: s.Replicas})
	ns := namespace.New(state, stores)
	return &Node{Settings: s, Log: log, kv: state, Access: files.NewAccess(ns, Buckets(s), s.Path("locks")), Secrets: secret.New(ns, s.SecretKey)}, nil
}

// Buckets returns the means to open users' buckets.
func Buckets(s *settings.Settings) func(context.Context, string) (object.Bucket, error) {
	s3 := awss3.New(awss3.Options{RequesterPays: s.S3RequesterPays, Encryption: s.S3Encryption, KMSKey: s.S3KMSKey, Addressing: s.S3Addressing})
	return func(_ context.Context, name string) (object.Bucket, error) { return s3.Bucket(name), nil }
}

const idTime = "20060102-150405-"

// NewJobID returns an id that sorts by time and is short enough to type.
func NewJobID() string {
	now := time.Now().UTC()
	return fmt.Sprintf("%s%03d%.6s", now.Format(idTime), now.UnixMilli()%1000, uuid.NewString())
}

// coordinatorConfig is what every kind of coordinator shares.
func (n *Node) coordinatorConfig(conn *queue.Conn) coordinator.Config {
	s := n.Settings
	return coordinator.Config{
		Journal: conn.Journal(), Queue: conn.Leader(), Access: n.Access, Cache: n.cache(), Secrets: n.Secrets, Functions: Functions,
		Heartbeat: s.Heartbeat, Retention: s.JobRetention, NewID: NewJobID, Log: n.Log,
		Stores: n.stores, Disk: n.account, FailedSize: int64(s.FailedSize), Build: conn.Build,
	}
}

func (n *Node) cache() *cache.Cache {
	return &cache.Cache{KV: n.kv, Stores: n.Access.Stores, Limit: int64(n.Settings.CacheSize), Build: source.Build}
}

func (n *Node) stores(ctx context.Context) (list []api.Store) {
	for _, status := range n.Access.Namespace.Status(ctx) {
		list = append(list, api.Store(status))
	}
	return list
}

// Work runs a worker until ctx ends, and then gives its tasks the time to drain.
func (n *Node) Work(ctx context.Context, conn *queue.Conn, drain, exitIdle time.Duration) error {
	s := n.Settings
	id := cmp.Or(s.WorkerID, s.Host+"-"+strings.ToLower(rand.Text()[:6]))
	lane := task.SharedLane
	if slices.ContainsFunc(n.Access.Stores.All(), func(site object.Site) bool { return site.Host == s.Host }) {
		lane = s.Host
	}
	orders, stop := context.WithCancel(context.WithoutCancel(ctx)) // a draining worker still takes them
	defer stop()
	q, err := conn.Worker(orders, id, lane)
	if err != nil {
		return err
	}
	var misfit func(context.Context) error
	if n.Access.Namespace.Leads != nil { // otherwise the coordinator is in this process
		misfit = n.Access.Namespace.Misfit
	}
	ctx, leave := context.WithCancel(ctx)
	var link errgroup.Group
	link.Go(func() error {
		defer leave()
		return conn.Wait(ctx)
	})
	heap.Tune(int64(s.Memory))
	err = worker.Run(ctx, worker.Config{
		ID: id, Host: s.Host, Lane: lane, Build: conn.Build, Slots: s.Slots, Memory: int64(s.Memory), Dir: s.Path("scratch"),
		Heartbeat: s.Heartbeat, DrainTimeout: drain, ExitIdle: exitIdle,
		Queue: q, Access: n.Access, Lookup: n.lookup, Secrets: n.secretValues, Misfit: misfit, Logger: n.Log,
	})
	leave()
	return errors.Join(err, link.Wait())
}

func (n *Node) lookup(name string) (mr.Function, bool) {
	fn := Functions.Find(name)
	if fn == nil {
		return mr.Function{}, false
	}
	if fn.HadoopFS {
		fn = taskfs.Offer(fn, taskfs.Direct(dfs.New(n.Access.Namespace, "")))
	}
	return *fn, true
}
