package files

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"example.com/drover/blocks"
	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/tree"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/files/remote"
	"example.com/drover/coordinator/internal/access"
)

// pageWeight is about the most entries plus extents in one answer.
const pageWeight = 8192

// pass names a snapshot. It is sealed, because any other folder could pose as
// a root, and because a root tells how much everyone keeps.
func (s *service) pass(root tree.Entry) string {
	return base64.RawURLEncoding.EncodeToString(s.passes.Seal(nil, nil, blocks.Marshal(root), nil))
}

func newPasses() cipher.AEAD {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // none of these fails
	block, _ := aes.NewCipher(key)
	passes, _ := cipher.NewGCMWithRandomNonce(block)
	return passes
}

// find looks a path up in the snapshot that a pass names. With no pass of this
// process, as after a takeover, it looks at the present. A folder is for listing: to give it out, use describe.
func (s *service) find(ctx context.Context, pass, p string) (root tree.Entry, err error) {
	sealed, _ := base64.RawURLEncoding.DecodeString(pass) // the seal decides
	if data, forged := s.passes.Open(nil, nil, sealed, nil); forged == nil {
		err = blocks.Unmarshal(data, &root)
	} else {
		root, err = s.ns.Root(ctx)
	}
	if err != nil {
		return tree.Entry{}, err
	}
	return s.lookUp(ctx, root, p)
}

// describe is find for an entry that is to be given out.
func (s *service) describe(ctx context.Context, pass, p string) (tree.Entry, error) {
	e, err := s.find(ctx, pass, p)
	if err != nil {
		return tree.Entry{}, err
	}
	e, seen, err := s.shown(ctx, e)
	if err == nil && !seen {
		err = tree.NotFound(p)
	}
	return e, err
}

func (s *service) root(ctx context.Context, _ *struct{}) (*reply[remote.Root], error) {
	root, err := s.ns.Root(ctx)
	if err != nil {
		return nil, problem(err)
	}
	shown, _, err := s.shown(ctx, root)
	return answer(remote.Root{Entry: blocks.Marshal(shown), Pass: s.pass(root)}, err)
}

// Seen is a path in a snapshot.
type Seen struct {
	Path string `query:"path"`
	Pass string `query:"pass" doc:"The snapshot's, from /v1/dfs/root. With none, the present."`
}

func (s *service) entry(ctx context.Context, in *Seen) (*reply[remote.Entries], error) {
	e, err := s.describe(ctx, in.Pass, in.Path)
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
	for e, err := range s.children(ctx, dir, in.After) {
		if err != nil {
			return nil, problem(err)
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

// allowBlock lets any token but the full one at the blocks of its own live leases. It may
// also read one of which all belongs to a file that the request names, and that it may read.
func (s *service) allowBlock(ctx context.Context, in Object, method string, id blocks.ID) error {
	c := access.From(ctx)
	switch {
	case c.Kind == access.Admin:
		return nil
	case c.Kind == access.Scoped && issued(c, in.Lease) && writtenUnder(in.Lease, id):
		return s.ns.Renew(ctx, in.Lease)
	case method != http.MethodGet:
		return api.Errorf(api.Forbidden, "", "the token %s may write only blocks of data, under a lease that was issued to it", c.Name)
	}
	e, err := s.find(ctx, in.Pass, in.Path)
	if err == nil && !slices.ContainsFunc(e.File.Extents, func(x blocks.Extent) bool { return x.Block.ID == id && !x.Packed() }) {
		err = &tree.Error{Kind: remote.ErrPrivate, Path: e.Path, Reason: "has no block " + id.String() + " to itself, and this token reads no other"}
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
		if !access.From(ctx).Reads(strings.TrimPrefix(d.Path, "dfs://")) {
			health.Damaged[i].Path = tree.URL(dfs.System)
		}
	}
	return answer(health, err)
}
