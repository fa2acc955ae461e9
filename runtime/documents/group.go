package documents

import (
	"cmp"
	"container/heap"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/drover/blocks/files"
	"example.com/drover/runtime/input"
)

// A group is the documents that would have one output name.
type group struct {
	stem      string // the name, less its extension
	documents []input.Document
}

// add puts a file into the document of its origin: itself, or its folder.
func (r *group) add(origin string, f files.File) {
	i := slices.IndexFunc(r.documents, func(d input.Document) bool { return d.Blame == origin })
	if i < 0 {
		i, r.documents = len(r.documents), append(r.documents, input.Document{Blame: origin})
	}
	d := &r.documents[i]
	if n := len(d.Files); n == 0 || d.Files[n-1].String() != f.String() { // unless it was named twice
		d.Files = append(d.Files, f)
	}
}

func (g *gatherer) emitGroup(r *group) error {
	for i, d := range r.documents {
		d.Name = r.stem + g.ext
		slices.SortStableFunc(d.Files, func(a, b files.File) int { return compareNatural(a.Name, b.Name) })
		if n := len(r.documents); n > 1 {
			d.Reason = fmt.Sprintf("%s would also become %s", r.documents[(i+1)%n].Blame, d.Name)
		}
		if err := g.emit(d); err != nil {
			return err
		}
	}
	return nil
}

// openGroups holds the groups that files yet to come may join. Since files come
// in the order of their names, those are few.
type openGroups []*group

func (o *openGroups) find(stem string) *group {
	i := slices.IndexFunc(*o, func(r *group) bool { return r.stem == stem })
	if i < 0 {
		i, *o = len(*o), append(*o, &group{stem: stem})
	}
	return (*o)[i]
}

// closeGroups emits the groups for which done is true.
func (g *gatherer) closeGroups(o *openGroups, done func(stem string) bool) (err error) {
	*o = slices.DeleteFunc(*o, func(r *group) bool {
		if err != nil || !done(r.stem) {
			return false
		}
		err = g.emitGroup(r)
		return true
	})
	return err
}

func always(string) bool { return true }

func (g *gatherer) byFile() error {
	var open openGroups
	err := g.merged(func(_ int, f files.File) error {
		stem := f.Name
		if g.ext != "" {
			stem = stemOf(stem)
		}
		g.noteOutput(stem + g.ext)
		err := g.closeGroups(&open, func(stem string) bool { return f.Name >= stem+"/" }) // past every "stem.ext"
		open.find(stem).add(f.String(), f)
		return err
	})
	if err != nil {
		return err
	}
	return g.closeGroups(&open, always)
}

func (g *gatherer) byFolder() error {
	// The files at the top of an input are named after it, and may come at any time.
	tops := map[string]*group{}
	for _, i := range g.Inputs {
		stem := topName(g.listing.Inputs[i].Root)
		tops[stem] = &group{stem: stem}
		g.noteOutput(stem + g.ext)
	}
	var open openGroups
	err := g.merged(func(from int, f files.File) error {
		err := g.closeGroups(&open, func(stem string) bool { return !strings.HasPrefix(f.Name, stem+"/") })
		stem := topName(g.listing.Inputs[from].Root)
		if i := strings.LastIndexByte(f.Name, '/'); i >= 0 {
			stem = f.Name[:i]
		}
		r := tops[stem]
		if r == nil {
			r = open.find(stem)
			g.noteOutput(stem + g.ext)
		}
		folder, _ := f.At.Split()
		r.add(folder.String(), f)
		return err
	})
	if err != nil {
		return err
	}
	for _, stem := range slices.Sorted(maps.Keys(tops)) {
		open = append(open, tops[stem])
	}
	return g.closeGroups(&open, always)
}

func topName(root files.Location) string {
	if _, name := root.Split(); name != "" {
		return name
	}
	if root.Bucket != "" {
		return root.Bucket
	}
	return "root"
}

// merged visits the matching files of all inputs in the order of their names.
func (g *gatherer) merged(visit func(from int, f files.File) error) error {
	var cursors cursorHeap
	for _, i := range g.Inputs {
		c := &input.Cursor{Input: i}
		if ok, err := g.Advance(c); err != nil {
			return err
		} else if ok {
			heap.Push(&cursors, c)
		}
	}
	for len(cursors) > 0 {
		c := cursors[0]
		if f := c.File(); !g.Read.Documents.Takes(f.Name) {
			g.Skipped++
		} else {
			g.noteFolders(f.Name)
			if err := visit(c.Input, f); err != nil {
				return err
			}
		}
		if ok, err := g.Advance(c); err != nil {
			return err
		} else if ok {
			heap.Fix(&cursors, 0)
		} else {
			heap.Pop(&cursors)
		}
	}
	return nil
}

type cursorHeap []*input.Cursor

func (h cursorHeap) Len() int      { return len(h) }
func (h cursorHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *cursorHeap) Push(c any)   { *h = append(*h, c.(*input.Cursor)) }

func (h cursorHeap) Less(i, j int) bool {
	a, b := h[i].File().Name, h[j].File().Name
	return a < b || a == b && h[i].Input < h[j].Input
}

func (h *cursorHeap) Pop() any {
	c := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return c
}

// compareNatural orders names as people do: p2 before p10, whatever the case.
func compareNatural(a, b string) int {
	// Without the extensions, "p1.tif" comes before "p1-b.tif".
	x, y := strings.ToLower(stemOf(a)), strings.ToLower(stemOf(b))
	for x != "" && y != "" {
		m, n := leadingDigits(x), leadingDigits(y)
		order := 0
		if m == 0 || n == 0 {
			m, n, order = 1, 1, cmp.Compare(x[0], y[0])
		} else {
			p, q := strings.TrimLeft(x[:m], "0"), strings.TrimLeft(y[:n], "0")
			order = cmp.Or(len(p)-len(q), strings.Compare(p, q))
		}
		if order != 0 {
			return order
		}
		x, y = x[m:], y[n:]
	}
	return cmp.Or(len(x)-len(y), strings.Compare(a, b))
}

func leadingDigits(s string) int { return len(s) - len(strings.TrimLeft(s, "0123456789")) }

func stemOf(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }
