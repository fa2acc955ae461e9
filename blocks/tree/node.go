// Package tree holds the namespace's manifests: each folder is a copy-on-write
// B-tree of names, whose nodes are packed into manifest blocks. A link to the
// root folder is therefore a snapshot of everything.
package tree

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"example.com/drover/blocks"
)

const (
	nodeVersion = 1
	cachedNodes = 128
)

// A Link refers to a node and all that is under it. The zero Link is an empty folder.
type Link struct {
	_        struct{} `cbor:",toarray"`
	Manifest blocks.ID
	Offset   int
	Length   int
	Files    int64 // at any depth
	Bytes    int64
}

// A node is a leaf, which lists files and folders, or a branch, which lists
// further nodes of the same folder by their first names.
type node struct {
	branch bool
	items  []*item // by name
}

// An item is never changed once another node may share it.
type item struct {
	name     string
	modified int64 // Unix milliseconds
	file     blocks.File
	link     *Link // nil for a file
	open     *node // an editor's unsaved successor to link
}

func (n *node) find(name string) (int, bool) {
	return slices.BinarySearchFunc(n.items, name, func(it *item, name string) int { return strings.Compare(it.name, name) })
}

// route returns the index of the item of a branch that covers name.
func (n *node) route(name string) int {
	// The first item covers all lower names too, so its own is not compared.
	rest := node{items: n.items[1:]}
	i, found := rest.find(name)
	if found {
		i++
	}
	return i
}

// The stored form lists each block once, since packed files share theirs.
type storedNode struct {
	_       struct{} `cbor:",toarray"`
	Version int
	Branch  bool
	Blocks  []blocks.Block
	Items   []storedItem
}

type storedItem struct {
	_        struct{} `cbor:",toarray"`
	Name     string
	Modified int64
	Link     *Link
	Sum      []byte
	Replicas int
	Extents  []int64 // threes: an index into Blocks, an offset and a length
}

func (n *node) encode() []byte {
	stored := storedNode{Version: nodeVersion, Branch: n.branch, Items: make([]storedItem, len(n.items))}
	index := map[blocks.ID]int{}
	for i, it := range n.items {
		s := &stored.Items[i]
		*s = storedItem{Name: it.name, Modified: it.modified, Link: it.link}
		if it.link == nil {
			s.Sum, s.Replicas = it.file.Sum[:], it.file.Replicas
		}
		for _, e := range it.file.Extents {
			at, ok := index[e.Block.ID]
			if !ok {
				at = len(stored.Blocks)
				index[e.Block.ID], stored.Blocks = at, append(stored.Blocks, *e.Block)
			}
			s.Extents = append(s.Extents, int64(at), e.Offset, e.Length)
		}
	}
	return blocks.Marshal(stored)
}

var errMalformed = errors.New("malformed manifest")

var scratchNodes = sync.Pool{New: func() any { return new(storedNode) }}

// reset empties a node, but for the memory that no decoded one shares.
func (n *storedNode) reset() {
	for i := range n.Items {
		n.Items[i] = storedItem{Extents: n.Items[i].Extents[:0]}
	}
	*n = storedNode{Items: n.Items[:0]}
}

func decode(data []byte) (*node, error) {
	// The decoder fills the slices that it finds, which saves most of its allocations.
	stored := scratchNodes.Get().(*storedNode)
	defer scratchNodes.Put(stored)
	stored.reset()
	if err := blocks.Unmarshal(data, stored); err != nil || stored.Version != nodeVersion {
		return nil, fmt.Errorf("%w: this release reads version %d", errMalformed, nodeVersion)
	}
	n := &node{branch: stored.Branch, items: make([]*item, len(stored.Items))}
	items := make([]item, len(stored.Items))
	numbers := 0
	for i := range stored.Items {
		numbers += len(stored.Items[i].Extents)
	}
	extents := make([]blocks.Extent, 0, numbers/3)
	for i := range stored.Items {
		s, it, first := &stored.Items[i], &items[i], len(extents)
		*it = item{name: s.Name, modified: s.Modified, link: s.Link, file: blocks.File{Replicas: s.Replicas}}
		copy(it.file.Sum[:], s.Sum)
		for e := range slices.Chunk(s.Extents, 3) {
			if len(e) != 3 || e[0] < 0 || e[0] >= int64(len(stored.Blocks)) {
				return nil, errMalformed
			}
			extents = append(extents, blocks.Extent{At: it.file.Size, Offset: e[1], Length: e[2], Block: &stored.Blocks[e[0]]})
			it.file.Extents, it.file.Size = slices.Clip(extents[first:]), it.file.Size+e[2]
		}
		if !validName(it.name) || n.branch && it.link == nil || checkFile(it.file) != nil {
			return nil, errMalformed
		}
		n.items[i] = it
	}
	if len(n.items) == 0 {
		return nil, errMalformed
	}
	return n, nil
}

// checkFile refuses a reference that a reader could not follow.
func checkFile(f blocks.File) error {
	var at int64
	for _, e := range f.Extents {
		if e.Block == nil || e.Block.Size > blocks.MaxBlockSize || e.At != at || e.Offset < 0 || e.Offset >= e.Block.Size || e.Length <= 0 || e.Length > e.Block.Size-e.Offset {
			return errors.New("the file's blocks are not all written")
		}
		at += e.Length
	}
	if at != f.Size {
		return errors.New("the reference is to part of a file")
	}
	return nil
}

// A Forest reads the trees on a set of stores. Its methods may be called at once.
type Forest struct {
	stores *blocks.Stores
	guide  Guide // in place of stores
	mu     sync.Mutex
	nodes  map[Link]*node
}

// NewForest returns a reader of trees.
func NewForest(stores *blocks.Stores) *Forest {
	return &Forest{stores: stores, nodes: map[Link]*node{}}
}

// load returns a node, which the caller must not change.
func (f *Forest) load(ctx context.Context, link Link) (*node, error) {
	if link.Length == 0 {
		return &node{}, nil
	}
	f.mu.Lock()
	n := f.nodes[link]
	f.mu.Unlock()
	if n != nil {
		return n, nil
	}
	data, err := f.stores.ReadManifest(ctx, link.Manifest)
	if err != nil {
		return nil, err
	}
	if link.Offset < 0 || link.Length < 0 || link.Length > len(data)-link.Offset {
		return nil, errMalformed
	}
	if n, err = decode(data[link.Offset:][:link.Length]); err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for other := range f.nodes {
		if len(f.nodes) < cachedNodes {
			break
		}
		delete(f.nodes, other)
	}
	f.nodes[link] = n
	return n, nil
}

// under returns the node that a folder or a branch's item leads to.
func (f *Forest) under(ctx context.Context, it *item) (*node, error) {
	if it.open != nil {
		return it.open, nil
	}
	return f.load(ctx, *it.link)
}
