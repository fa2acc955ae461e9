package files

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"example.com/drover/blocks"
	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/tree"
	"example.com/drover/coordinator/files/remote"
	"example.com/drover/coordinator/internal/access"
)

// The read-only token may not see what clients upload for their jobs. Manifests
// and packed blocks mix that with other files, and keep it after it is removed,
// so this token gets neither: it asks by path, and each path is judged here.

// pageWeight is about the most entries plus extents in one answer.
const pageWeight = 8192

// hides reports whether a request may not see a clean path.
func hides(ctx context.Context, p string) bool {
	if rest, ok := strings.CutPrefix(p, namespace.Trash+"/"); ok {
		_, p, _ = strings.Cut(rest, "/") // after the bin
		p = "/" + p
	}
	return tree.Within(p, dfs.System) && access.From(ctx).Kind != access.Admin
}

// allow refuses a path that is hidden, whether or not anything is there.
func allow(ctx context.Context, p string) error {
	if !hides(ctx, tree.Clean(p)) {
		return nil
	}
	return &tree.Error{Kind: remote.ErrPrivate, Path: p, Reason: "the read-only token cannot read what is uploaded for jobs"}
}

// pass names a snapshot. It is signed, because any other folder could pose as a root.
func (s *service) pass(root tree.Entry) string {
	data := blocks.Marshal(root)
	return base64.RawURLEncoding.EncodeToString(append(s.sign(data), data...))
}

func (s *service) sign(data []byte) []byte {
	mac := hmac.New(sha256.New, []byte(s.key))
	mac.Write(data)
	return mac.Sum(nil)
}

// find looks a path up in the snapshot that a pass names. With no pass of this
// process, as after a takeover, it looks at the present.
func (s *service) find(ctx context.Context, pass, p string) (tree.Entry, error) {
	if err := allow(ctx, p); err != nil {
		return tree.Entry{}, err
	}
	signed, _ := base64.RawURLEncoding.DecodeString(pass) // the signature decides
	sum, data := signed[:min(len(signed), sha256.Size)], signed[min(len(signed), sha256.Size):]
	snapshot := tree.Snapshot{Forest: s.forest}
	var err error
	if hmac.Equal(sum, s.sign(data)) {
		err = blocks.Unmarshal(data, &snapshot.Root)
	} else {
		snapshot.Root, err = s.ns.Root(ctx)
	}
	if err != nil {
		return tree.Entry{}, err
	}
	return snapshot.Stat(ctx, p)
}

// Seen is a path in a snapshot.
type Seen struct {
	Path string `query:"path"`
	Pass string `query:"pass" doc:"The snapshot's, from /v1/dfs/root. With none, the present."`
}

func (s *service) entry(ctx context.Context, in *Seen) (*reply[remote.Entries], error) {
	e, err := s.find(ctx, in.Pass, in.Path)
	return answer(remote.Entries{Entries: blocks.Marshal([]tree.Entry{e})}, err)
}

func (s *service) entries(ctx context.Context, in *struct {
	Seen
	After string `query:"after" doc:"The last name of the page before."`
}) (*reply[remote.Entries], error) {
	dir, err := s.find(ctx, in.Pass, in.Path)
	if err != nil {
		return nil, problem(err)
	}
	var page []tree.Entry
	weight := 0
	for e, err := range s.forest.List(ctx, dir, in.After) {
		if err != nil {
			return nil, problem(err)
		}
		if hides(ctx, e.Path) {
			continue
		}
		page = append(page, e)
		if weight += 1 + len(e.File.Extents); weight >= pageWeight {
			break
		}
	}
	return answer(remote.Entries{Entries: blocks.Marshal(page), More: weight >= pageWeight}, nil)
}

func (s *service) content(ctx context.Context, in *Seen) (*huma.StreamResponse, error) {
	e, err := s.find(ctx, in.Pass, in.Path)
	if err == nil && e.IsDir() {
		err = tree.Invalid(e.Path, "is a folder")
	}
	if err != nil {
		return nil, problem(err)
	}
	return stream(func(w http.ResponseWriter, r *http.Request) { s.serveFile(w, r, e) })
}

// allowBlock gives the read-only token a block only if all of it belongs to a
// file that the request names, and may read.
func (s *service) allowBlock(ctx context.Context, in Seen, id blocks.ID) error {
	if access.From(ctx).Kind == access.Admin {
		return nil
	}
	e, err := s.find(ctx, in.Pass, in.Path)
	if err == nil && !slices.ContainsFunc(e.File.Extents, func(x blocks.Extent) bool { return x.Block.ID == id && !x.Packed() }) {
		err = &tree.Error{Kind: remote.ErrPrivate, Path: e.Path, Reason: "has no block " + id.String() + " to itself, and the read-only token reads no other"}
	}
	return err
}

func (s *service) health(ctx context.Context, in *struct {
	Path   string `query:"path"`
	Verify bool   `query:"verify" doc:"Read every replica."`
}) (*reply[namespace.Health], error) {
	if err := allow(ctx, in.Path); err != nil {
		return nil, problem(err)
	}
	health, err := s.ns.Tend(ctx, namespace.Checkup{Path: in.Path, Verify: in.Verify})
	for i, d := range health.Damaged {
		if hides(ctx, strings.TrimPrefix(d.Path, "dfs://")) {
			health.Damaged[i].Path = tree.URL(dfs.System)
		}
	}
	return answer(health, err)
}
