package files

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"example.com/drover/blocks"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/object"
	"example.com/drover/coordinator/files/remote"
	"example.com/drover/coordinator/internal/access"
)

const (
	urlLife   = 15 * time.Minute
	probeLife = 7 * 24 * time.Hour // the longest that S3 allows
	maxCommit = 64 << 20
)

func (s *service) namespaceRoutes(api huma.API) {
	op := func(id, method, path, summary string) huma.Operation {
		o := operation("dfs-"+id, method, remote.Prefix+path, summary)
		o.Tags = []string{"drover fs"}
		return o
	}
	huma.Register(api, op("layout", http.MethodGet, "/layout", "List the stores, and the settings for new files"), s.layout)
	huma.Register(api, op("root", http.MethodGet, "/root", "Take a snapshot of the namespace"), s.root)
	huma.Register(api, op("entry", http.MethodGet, "/entry", "Look a path up in a snapshot"), s.entry)
	huma.Register(api, op("entries", http.MethodGet, "/entries", "List a folder of a snapshot"), s.entries)
	huma.Register(api, op("content", http.MethodGet, "/content", "Read a file of a snapshot, or a range of it"), s.content)
	huma.Register(api, op("lease", http.MethodPost, "/lease", "Acquire, renew or release an upload's lease"), s.lease)
	huma.Register(api, op("issue-lease", http.MethodPost, "/leases", "Acquire a lease that the server names, as a scoped token must"), s.issueLease)
	commit := op("commit", http.MethodPost, "/commit", "Apply operations to the namespace, all or none")
	commit.MaxBodyBytes, commit.BodyReadTimeout = maxCommit, -1 // the server drops clients that stall
	huma.Register(api, commit, s.commit)

	huma.Register(api, op("read-url", http.MethodGet, "/url", "Get a URL to read a block from a store"), s.presign(http.MethodGet))
	huma.Register(api, op("write-url", http.MethodPost, "/url", "Get a URL to write a block to a store"), s.presign(http.MethodPut))
	huma.Register(api, op("read-object", http.MethodGet, "/object", "Read a block from a store that has no URLs"), s.readObject)
	registerStream(api, op("write-object", http.MethodPut, "/object", "Write a block to a store that has no URLs"), s.writeObject)

	huma.Register(api, access.Unscoped.On(op("health", http.MethodGet, "/health", "Check the replicas")), s.health)
	huma.Register(api, access.AdminOnly.On(op("tend", http.MethodPost, "/tend", "Repair, rebalance, drain or rebuild")),
		func(ctx context.Context, in *reply[namespace.Checkup]) (*reply[namespace.Health], error) {
			return answer(s.ns.Tend(ctx, in.Body))
		})
	huma.Register(api, access.AdminOnly.On(op("suspect", http.MethodPost, "/suspects", "Report a corrupt or missing replica")),
		func(ctx context.Context, in *reply[blocks.Suspect]) (*struct{}, error) {
			return done(s.ns.Report(ctx, in.Body))
		})
	huma.Register(api, access.AdminOnly.On(op("collect", http.MethodPost, "/collect", "Reclaim space")),
		func(ctx context.Context, in *struct {
			Now bool `query:"now" doc:"Do not spare what went out of use in the last hour."`
		}) (*reply[namespace.Reclaimed], error) {
			if in.Now {
				return answer(s.ns.Collect(ctx, 0))
			}
			return answer(s.ns.Collect(ctx, namespace.Grace))
		})
}

func (s *service) layout(ctx context.Context, _ *struct{}) (*reply[remote.Layout], error) {
	config, kind := s.ns.Stores().Config(), access.From(ctx).Kind
	layout := remote.Layout{BlockSize: config.BlockSize, Replicas: config.Replicas, ReadOnly: kind != access.Admin, Scoped: kind == access.Scoped}
	for _, site := range s.ns.Stores().All() {
		store := remote.LayoutStore{Name: site.Name, Host: site.Host, Rack: site.Rack}
		var err error
		if store.Probe, err = s.ns.Presign(ctx, site.Name, http.MethodGet, blocks.PlacementKey, 0, probeLife); err != nil {
			return nil, problem(err)
		}
		layout.Stores = append(layout.Stores, store)
	}
	return answer(layout, nil)
}

// Object names a replica.
type Object struct {
	Raw
	Seen         // the file that has the block, for any token but the full one
	Store string `query:"store" required:"true"`
	Key   string `query:"key" required:"true"`
	Lease string `query:"lease" doc:"The lease under which a scoped token writes the block."`
}

// site lets a client at blocks, and read the placement: not at records or jobs' objects.
func (s *service) site(ctx context.Context, o Object, method string) (object.Site, error) {
	access.Routine(ctx)
	site, ok := s.ns.Stores().Site(o.Store)
	if !ok {
		return site, namespace.Refusal(fmt.Sprintf("no store is named %q", o.Store))
	}
	// A client that has not heard of a newer store would settle for this one.
	if method == http.MethodPut && slices.Contains(s.ns.Stores().Placement(ctx).Draining, o.Store) {
		return site, namespace.Refusal(fmt.Sprintf("store %s is being drained; run the command again", o.Store))
	}
	if id, block := blocks.ParseKey(o.Key); block {
		return site, s.allowBlock(ctx, o, method, id)
	}
	if o.Key != blocks.PlacementKey || method != http.MethodGet {
		return site, namespace.Refusal(fmt.Sprintf("%q is not the key of a block", o.Key))
	}
	return site, nil
}

// A Transfer is a replica to be read or written at a URL.
type Transfer struct {
	Object
	Size int64 `query:"size" minimum:"0" doc:"The bytes to be written, for which the store must have room."`
}

func (s *service) presign(method string) func(context.Context, *Transfer) (*reply[remote.Presigned], error) {
	return func(ctx context.Context, in *Transfer) (*reply[remote.Presigned], error) {
		site, err := s.site(ctx, in.Object, method)
		if err != nil {
			return nil, problem(err)
		}
		url, err := s.ns.Presign(ctx, site.Name, method, in.Key, in.Size, urlLife)
		if err == nil && url == "" {
			err = namespace.Refusal("store " + site.Name + " has no URLs")
		}
		return answer(remote.Presigned{URL: url}, err)
	}
}

func (s *service) readObject(ctx context.Context, in *struct {
	Object
	Offset int64 `query:"offset" minimum:"0"`
	Length int64 `query:"length" minimum:"0" doc:"0 means to the end."`
}) (*huma.StreamResponse, error) {
	site, err := s.site(ctx, in.Object, http.MethodGet)
	if err != nil {
		return nil, problem(err)
	}
	body, err := site.Get(ctx, in.Key, object.Range{Offset: in.Offset, Length: in.Length})
	if err != nil {
		return nil, problem(err)
	}
	return stream(func(w http.ResponseWriter, _ *http.Request) {
		defer func() { _ = body.Close() }()
		w.Header().Set("Content-Type", "application/octet-stream")
		_, _ = io.CopyBuffer(w, body, make([]byte, 256<<10)) // the client's checksums notice
	})
}

func (s *service) writeObject(ctx context.Context, in *Object) (*struct{}, error) {
	site, err := s.site(ctx, *in, http.MethodPut)
	if err != nil {
		return done(err)
	}
	size := in.request.ContentLength
	if size <= 0 || size > blocks.StoredSize(blocks.MaxBlockSize) {
		return done(namespace.Refusal("a block needs a Content-Length, of 1 GiB at most"))
	}
	return done(s.withRoom(ctx, size, func() error {
		data := make([]byte, size)
		if _, err := io.ReadFull(in.request.Body, data); err != nil {
			return err
		}
		return site.Put(ctx, in.Key, data)
	}))
}
