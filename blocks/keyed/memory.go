package keyed

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/RaduBerinde/btreemap"

	"example.com/drover/functions/table/cells"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/sorted"
)

// A memory is the layer of the changes that have not been flushed. One goroutine at a time adds to it.
type memory struct {
	versions int
	bytes    atomic.Int64 // of all that was added, as if none had replaced another

	mu   sync.RWMutex
	rows *btreemap.BTreeMap[string, *change]

	folder  cells.Folder
	buffer  []byte
	columns map[string]bool // that have been put, or nil if they are too many
}

// A change is folded into the one before it unless that is much larger, so that a wide row is not copied at every put.
type change struct {
	data  string
	older *change
}

const (
	rowOverhead = 96 // bytes, in the tree
	narrowRow   = 1 << 10
)

func newMemory(versions int) *memory {
	return &memory{
		versions: versions, rows: btreemap.New[string, *change](16, strings.Compare),
		folder: cells.Folder{Versions: versions}, columns: map[string]bool{},
	}
}

// add applies the bytes of a change that is made at a time.
func (m *memory) add(key, data string, at int64) error {
	m.bytes.Add(int64(len(key) + len(data) + rowOverhead))
	if err := m.folder.Add(data, at); err != nil {
		return err
	}
	row := m.folder.Fold(false)
	m.note(row)
	m.buffer = cells.Append(m.buffer[:0], row)
	next := &change{data: string(m.buffer)}

	m.mu.Lock()
	defer m.mu.Unlock()
	_, next.older, _ = m.rows.ReplaceOrInsert(strings.Clone(key), next)
	for next.older != nil && len(next.older.data) <= max(2*len(next.data), narrowRow) {
		m.buffer = fold(m.buffer[:0], &m.folder, &change{next.data, &change{data: next.older.data}})
		next.data, next.older = string(m.buffer), next.older.older
	}
	return nil
}

func (m *memory) note(row []cells.Cell) {
	for _, c := range row {
		if m.columns != nil && !c.Deleted && !m.columns[c.Column] {
			if m.columns[strings.Clone(c.Column)] = true; len(m.columns) > sorted.MaxColumns {
				m.columns = nil
			}
		}
	}
}

// mayHave reports whether a column may have been put, once nothing more is added.
func (m *memory) mayHave(name string) bool { return m.columns == nil || m.columns[name] }

// fold appends the bytes of a change and all those before it, as one.
func fold(dst []byte, f *cells.Folder, c *change) []byte {
	var add func(*change)
	add = func(c *change) {
		if c != nil {
			add(c.older)
			_ = f.Add(c.data, 0) // this package has written it
		}
	}
	add(c)
	return cells.Append(dst, f.Fold(false))
}

func (m *memory) whole(c *change) string {
	if c.older == nil {
		return c.data
	}
	return column.Borrow(fold(nil, &cells.Folder{Versions: m.versions}, c))
}

func (m *memory) Time() int64 { return 0 }

func (m *memory) Get(_ context.Context, key string) (string, error) {
	m.mu.RLock()
	_, c, ok := m.rows.Get(key)
	m.mu.RUnlock()
	if !ok {
		return "", nil
	}
	return m.whole(c), nil
}

func (m *memory) Cursor(_ context.Context, keys cells.Range) sorted.Cursor {
	m.mu.Lock()
	defer m.mu.Unlock()
	return &memoryCursor{memory: m, rows: m.rows.Clone(), from: btreemap.GE(keys.From), keys: keys}
}

// A memoryCursor takes rows from a copy of the tree, some at a time.
type memoryCursor struct {
	memory *memory
	rows   *btreemap.BTreeMap[string, *change]
	from   btreemap.LowerBound[string]
	keys   cells.Range
	taken  []memoryRow
	next   int
}

type memoryRow struct {
	key    string
	change *change
}

func (c *memoryCursor) Next() (key, row string, ok bool) {
	if c.next == len(c.taken) {
		most := min(2*len(c.taken)+16, 1024)
		c.taken, c.next = c.taken[:0], 0
		c.rows.AscendFunc(c.from, btreemap.Max[string](), func(key string, row *change) bool {
			if c.keys.Past(key) {
				return false
			}
			c.taken = append(c.taken, memoryRow{key, row})
			return len(c.taken) < most
		})
		if len(c.taken) == 0 {
			return "", "", false
		}
		c.from = btreemap.GT(c.taken[len(c.taken)-1].key)
	}
	taken := c.taken[c.next]
	c.next++
	return taken.key, c.memory.whole(taken.change), true
}

func (c *memoryCursor) Close() error { return nil }
