package tree

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"example.com/drover/blocks"
)

const (
	nodeWeight   = 1024      // the most items plus extents in a node, but for one huge file
	manifestSize = 512 << 10 // nodes are packed into blocks of about this size
	maxUnsaved   = 1 << 15   // items that an editor holds in memory
)

// An Editor derives a new tree from an old one, which stays as it was. It is
// for one goroutine, and of no use after an error other than a missing path.
type Editor struct {
	forest   *Forest
	lease    string
	draining []string
	now      time.Time
	root     *item
	unsaved  int

	manifest blocks.ID
	packed   []byte
	failed   error // once nodes have gone unstored, no link can be trusted
}

// Edit starts from root. New manifests belong to the lease, and avoid the
// draining stores. Changed folders get the time now.
func (f *Forest) Edit(root Entry, lease string, draining []string, now time.Time) *Editor {
	return &Editor{forest: f, lease: lease, draining: draining, now: now, root: root.item()}
}

// Stat describes a path as edited so far.
func (e *Editor) Stat(ctx context.Context, p string) (Entry, error) {
	it, err := e.forest.lookup(ctx, e.root, p, func(Link) {})
	if err == nil && it.open != nil {
		err = e.save(ctx, it)
	}
	if err = cmp.Or(e.failed, err); err != nil {
		return Entry{}, err
	}
	return it.entry(Clean(p)), nil
}

// Save stores the edited tree and returns its root. Editing may go on.
func (e *Editor) Save(ctx context.Context) (Entry, error) {
	e.unsaved = 0
	return e.Stat(ctx, "/")
}

// Set puts a file or a folder at a path, in place of whatever is there, and
// makes missing parents. An entry with no time gets the present.
func (e *Editor) Set(ctx context.Context, p string, entry Entry) error {
	if err := checkFile(entry.File); err != nil {
		return Invalid(p, err.Error())
	}
	if strings.Contains(p, "\x00") {
		return Invalid(p, "a name cannot hold a NUL byte")
	}
	if entry.Modified.IsZero() {
		entry.Modified = e.now
	}
	it, names := entry.item(), split(p)
	if len(names) == 0 {
		if !entry.IsDir() {
			return Exists(p, "is a folder")
		}
		e.root = it
		return nil
	}
	it.name = names[len(names)-1]
	return e.change(ctx, names, it)
}

// Add is Set at the entry's own path, for an empty folder or a file. It
// replaces nothing: a second folder is the first, and anything else is refused.
func (e *Editor) Add(ctx context.Context, entry Entry) error {
	old, err := e.forest.lookup(ctx, e.root, entry.Path, func(Link) {})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return e.Set(ctx, entry.Path, entry)
	case err == nil && (old.link == nil || !entry.IsDir()):
		return Exists(entry.Path, "two sources would have this name")
	}
	return err
}

// Delete removes a path that exists, other than the root.
func (e *Editor) Delete(ctx context.Context, p string) error { return e.change(ctx, split(p), nil) }

func (e *Editor) change(ctx context.Context, names []string, to *item) error {
	dir := e.root
	for depth, name := range names {
		leaf, err := e.openLeaf(ctx, dir, name)
		if err != nil {
			return err
		}
		i, found := leaf.find(name)
		if !found {
			leaf.items = slices.Insert(leaf.items, i, &item{name: name, link: new(Link)})
			e.unsaved++
		}
		last := depth == len(names)-1
		if last || !found {
			dir.modified = e.now.UnixMilli()
		}
		switch {
		case last && to == nil:
			leaf.items = slices.Delete(leaf.items, i, i+1)
		case last:
			leaf.items[i] = to
		case leaf.items[i].link == nil:
			return Exists(strings.Join(names[:depth+1], "/"), "is a file, not a folder")
		default:
			dir = leaf.own(i)
		}
	}
	if e.unsaved < maxUnsaved {
		return nil
	}
	_, err := e.Save(ctx)
	return err
}

// own makes an item of an open node safe to change.
func (n *node) own(i int) *item {
	if n.items[i].open == nil {
		clone := *n.items[i]
		n.items[i] = &clone
	}
	return n.items[i]
}

// openLeaf opens the nodes of a folder down to the one that covers name.
func (e *Editor) openLeaf(ctx context.Context, it *item, name string) (*node, error) {
	for {
		if it.open == nil {
			n, err := e.forest.load(ctx, *it.link)
			if err != nil {
				return nil, err
			}
			it.open = &node{branch: n.branch, items: slices.Clone(n.items)}
			e.unsaved += len(n.items) / 8 // shared with the cache, so cheap
		}
		if !it.open.branch {
			return it.open, nil
		}
		it = it.open.own(it.open.route(name))
	}
}

// save stores an open folder.
func (e *Editor) save(ctx context.Context, dir *item) error {
	if err := e.close(ctx, dir); err != nil {
		return err
	}
	return e.flush(ctx)
}

// close packs an open folder's nodes, adding levels until one is the top.
func (e *Editor) close(ctx context.Context, dir *item) error {
	tops, err := e.pack(ctx, dir.open)
	for err == nil && len(tops) > 1 {
		tops, err = e.pack(ctx, &node{branch: true, items: tops})
	}
	dir.open, dir.link = nil, new(Link)
	if len(tops) == 1 {
		dir.link = tops[0].link
	}
	return err
}

// pack writes an open node as none, one or several of even weight, and
// returns a branch's items for them.
func (e *Editor) pack(ctx context.Context, n *node) (packed []*item, err error) {
	var items []*item
	weight := 0
	for _, it := range n.items {
		parts := []*item{it}
		if it.open != nil && n.branch {
			parts, err = e.pack(ctx, it.open)
		} else if it.open != nil {
			err = e.close(ctx, it)
		}
		if err != nil {
			return nil, err
		}
		items, weight = append(items, parts...), weight+len(parts)+len(it.file.Extents)
	}
	if n.branch && len(items) == 1 {
		return items, nil
	}
	share := weight/(weight/nodeWeight+1) + 1
	for len(items) > 0 {
		count := 0
		for taken := 0; count < len(items) && taken < share; count++ {
			taken += 1 + len(items[count].file.Extents)
		}
		link, err := e.write(ctx, &node{branch: n.branch, items: items[:count]})
		if err != nil {
			return nil, err
		}
		packed, items = append(packed, &item{name: items[0].name, link: link}), items[count:]
	}
	return packed, nil
}

// write adds a node with no open items to the manifest block in the making.
func (e *Editor) write(ctx context.Context, n *node) (*Link, error) {
	if len(e.packed) == 0 {
		e.manifest = blocks.NewManifestID(e.lease)
	}
	data := n.encode()
	link := &Link{Manifest: e.manifest, Offset: len(e.packed), Length: len(data)}
	for _, it := range n.items {
		entry := it.entry("")
		link.Files += entry.Files()
		link.Bytes += entry.Size()
	}
	if e.packed = append(e.packed, data...); len(e.packed) < manifestSize {
		return link, nil
	}
	return link, e.flush(ctx)
}

func (e *Editor) flush(ctx context.Context) error {
	if len(e.packed) > 0 && e.failed == nil {
		e.failed = e.forest.stores.WriteManifest(ctx, e.manifest, e.packed, e.draining)
	}
	e.packed = nil
	return e.failed
}
