package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"example.com/drover/blocks"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/object"
	"example.com/drover/blocks/tree"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
)

const (
	// loggedPaths is how many of a commit's operations its line in the log names.
	loggedPaths = 20
	// maxHints bounds the stores that a block names, and the bytes of each name.
	maxHints = 256
)

func (s *service) commit(ctx context.Context, in *struct {
	RawBody []byte `contentType:"application/cbor"`
}) (*struct{}, error) {
	var c namespace.Change
	if err := blocks.Unmarshal(in.RawBody, &c); err != nil || len(c.Key) > 64 {
		return done(namespace.Refusal("the body is not a change"))
	}
	ctx = object.WithPatience(ctx, object.Brief)
	defer s.noteChange(ctx, c.Ops)
	if access.From(ctx).Kind == access.Admin {
		return done(s.ns.Apply(ctx, c))
	}
	err := s.allowChange(ctx, c)
	if err == nil {
		err = s.ns.Apply(ctx, c)
	}
	// Without its lease, the token gets no more URLs at which to change what it has committed.
	if err == nil && c.Lease != "" {
		err = s.ns.Release(context.WithoutCancel(ctx), c.Lease)
	}
	return done(err)
}

// allowChange refuses a scoped token's change unless all its paths and blocks are its own.
func (s *service) allowChange(ctx context.Context, c namespace.Change) error {
	caller := access.From(ctx)
	if c.Lease != "" && !issued(caller, c.Lease) {
		return errOthersLease
	}
	for _, op := range c.Ops {
		if !wellFormed(op.Entry) {
			return tree.Invalid(op.Path, "its time or its blocks are malformed")
		}
		var err error
		switch from, to := tree.URL(op.Path), tree.URL(op.To); op.Kind {
		case "expect", "absent":
			err = caller.MayRead(from)
		case "copy":
			err = cmp.Or(caller.MayRead(from), caller.MayWrite(to))
		case "move":
			err = cmp.Or(caller.MayWrite(from), caller.MayWrite(to))
		case "remove", "rmdir", "touch", "setrep":
			err = caller.MayWrite(from)
		case "merge":
			err = s.allowEntry(ctx, c.Lease, tree.Clean(op.Path), op.Entry)
		default:
			err = api.Errorf(api.Forbidden, "", "the operation %q needs the server's DROVER_TOKEN", op.Kind)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// wellFormed reports whether an entry can be stored and listed without harm to its neighbours.
func wellFormed(e tree.Entry) bool {
	long := func(store string) bool { return len(store) > maxHints }
	year := e.Modified.UTC().Year()
	return year > 0 && year < 9999 && !slices.ContainsFunc(e.File.Extents, func(x blocks.Extent) bool {
		return x.Block == nil || len(x.Block.Stores) > maxHints || slices.ContainsFunc(x.Block.Stores, long)
	})
}

// allowEntry takes an empty folder, or a file whose bytes were written under the change's
// lease or are in that file already. A folder with contents would be a manifest, which could name anything.
func (s *service) allowEntry(ctx context.Context, lease, p string, e tree.Entry) error {
	caller := access.From(ctx)
	if e.IsDir() && (*e.Folder != tree.Link{} || len(e.File.Extents) > 0) {
		return api.Errorf(api.Forbidden, "", "%s: the token %s must commit each file by its path", tree.URL(p), caller.Name)
	}
	if e.IsDir() && !tree.Within(p, namespace.Trash) && caller.LeadsToWrite(p) {
		return nil
	}
	if err := caller.MayWrite(tree.URL(p)); err != nil {
		return err
	}
	stores := s.ns.Stores()
	if e.File.Replicas < 0 || e.File.Replicas > max(len(stores.All()), stores.Config().Replicas) {
		return tree.Invalid(p, fmt.Sprintf("there cannot be %d replicas on %d stores", e.File.Replicas, len(stores.All())))
	}
	var before map[stretch]bool
	for _, x := range e.File.Extents {
		if writtenUnder(lease, x.Block.ID) {
			continue
		}
		if before == nil {
			old, err := s.dfs.Stat(ctx, p)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			before = map[stretch]bool{}
			for _, x := range old.File.Extents {
				before[stretchOf(x)] = true
			}
		}
		if !before[stretchOf(x)] { // to an append, this says that another has got in first
			return tree.Exists(p, "names bytes that are neither this upload's, nor in the file now")
		}
	}
	return nil
}

// A stretch is all that decides which bytes an extent gives access to.
type stretch struct {
	block                blocks.ID
	size, offset, length int64
}

func stretchOf(x blocks.Extent) stretch { return stretch{x.Block.ID, x.Block.Size, x.Offset, x.Length} }

// noteChange names a commit's paths in the log.
func (s *service) noteChange(ctx context.Context, ops []namespace.Op) {
	ops = slices.DeleteFunc(slices.Clone(ops), func(op namespace.Op) bool { return op.Kind == "expect" || op.Kind == "absent" })
	var changes []string
	for _, op := range ops[:min(len(ops), loggedPaths)] {
		switch {
		case op.Kind == "merge":
			for _, p := range s.branches(ctx, op) {
				changes = append(changes, "put "+tree.URL(p))
			}
		case op.To != "":
			changes = append(changes, op.Kind+" "+tree.URL(op.Path)+" to "+tree.URL(op.To))
		default:
			changes = append(changes, op.Kind+" "+tree.URL(op.Path))
		}
	}
	access.Note(ctx, "changes", changes)
	if rest := ops[min(len(ops), loggedPaths):]; len(rest) > 0 {
		within := tree.Clean(rest[0].Path)
		for _, op := range rest {
			for !tree.Within(tree.Clean(op.Path), within) || op.To != "" && !tree.Within(tree.Clean(op.To), within) {
				within = path.Dir(within)
			}
		}
		access.Note(ctx, "more", len(rest), "within", tree.URL(within))
	}
}

// branches returns where a merge puts things. The full token's uploads are trees that
// begin at the root, so it descends for as long as there is one way down.
func (s *service) branches(ctx context.Context, op namespace.Op) []string {
	e := op.Entry
	for e.Path = tree.Clean(op.Path); access.From(ctx).Kind == access.Admin; {
		var paths []string
		folder := e.Path
		for child, err := range s.forest.List(ctx, e, "") {
			if e, paths = child, append(paths, child.Path); err != nil || len(paths) > loggedPaths {
				return []string{folder}
			}
		}
		if len(paths) > 1 {
			return paths
		} else if len(paths) == 0 {
			break
		}
	}
	return []string{e.Path}
}
