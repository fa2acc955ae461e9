package sql

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/catalog"
	"example.com/drover/functions/sql/internal/keyed"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/order"
	"example.com/drover/functions/sql/internal/physical"
	"example.com/drover/functions/suggest"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// sortPartitions orders a result by its partitions, so that each is written by one
// task, and one after another. The sort is stable, which keeps the query's own order within each.
func (j *job) sortPartitions(plan *physical.Plan) error {
	if !j.Shape.Partitioned {
		return nil
	}
	if plan.Show != physical.Rows {
		return mr.Fatal(errors.New("--partition-by is not for EXPLAIN"))
	}
	root := plan.Query.Root
	keys, err := partitionKeys(plan.Query.Names, j.Options.List("partition-by"))
	if err != nil {
		return err
	}
	plan.Query.Root = &logical.Node{Op: logical.Sort, Inputs: []*logical.Node{root}, Columns: root.Columns, Estimate: root.Estimate}
	for _, i := range keys {
		if t := root.Columns[i].Type; t.IsNested() {
			return mr.Fatal(fmt.Errorf("--partition-by: %s is of type %s, which cannot name a folder", plan.Query.Names[i], t))
		}
		plan.Query.Root.Order = append(plan.Query.Root.Order, logical.SortKey{Column: root.Columns[i].ID})
	}
	return nil
}

// sortKeys orders a result that is loaded into a keyed table.
func (j *job) sortKeys(plan *physical.Plan) error {
	if j.Shape.Format != mr.Sorted {
		return nil
	} else if plan.Show != physical.Rows {
		return mr.Fatal(errors.New("EXPLAIN cannot be loaded into a keyed table"))
	}
	return keyed.Order(plan.Query, j.Options.String("key"))
}

// partitionKeys returns the positions of some columns of the result.
func partitionKeys(names, wanted []string) (keys []int, err error) {
	for _, name := range wanted {
		i := format.Find(names, name)
		switch {
		case i < 0:
			return nil, mr.Fatal(fmt.Errorf("--partition-by: the result has no column %q%s", name, suggest.Nearest(name, names)))
		case slices.Contains(keys, i) || slices.ContainsFunc(slices.Delete(slices.Clone(names), i, i+1), func(n string) bool { return strings.EqualFold(n, names[i]) }):
			return nil, mr.Fatal(fmt.Errorf("--partition-by: the column %q comes twice", name))
		}
		keys = append(keys, i)
	}
	if len(keys) == len(names) {
		return nil, mr.Fatal(errors.New("--partition-by takes every column, and leaves none for the files"))
	}
	return keys, nil
}

// A partitioner begins a file, in another folder, wherever the keys of sorted rows change.
type partitioner struct {
	*parts
	keys  []int
	keyer *order.Keyer
	last  string // the sort key of the file in hand

	kept      []column.Field // the columns of the files
	rest, run column.Batch
}

func newPartitioner(p *parts, wanted []string) (*partitioner, error) {
	keys, err := partitionKeys(format.Names(p.fields), wanted)
	pp := &partitioner{parts: p, keys: keys}
	var columns []logical.Column
	var by []logical.SortKey
	for i, f := range p.fields {
		if columns = append(columns, logical.Column{ID: logical.ID(i), Type: f.Type}); slices.Contains(keys, i) {
			by = append(by, logical.SortKey{Column: logical.ID(i)})
		} else {
			pp.kept = append(pp.kept, f)
		}
	}
	pp.keyer = order.NewKeyer(columns, by)
	return pp, err
}

func (p *partitioner) Push(b *column.Batch) error {
	p.rest.Len, p.rest.Columns = b.Len, p.rest.Columns[:0]
	for i, v := range b.Columns {
		if !slices.Contains(p.keys, i) {
			p.rest.Columns = append(p.rest.Columns, v)
		}
	}
	keys := p.keyer.Keys(b)
	for from, to := 0, 0; from < b.Len; from = to {
		for to < b.Len && keys[to] == keys[from] {
			to++
		}
		if p.writer == nil || keys[from] != p.last {
			if err := p.begin(b, from); err != nil {
				return err
			}
			p.last = strings.Clone(keys[from])
		}
		p.run.Slice(&p.rest, from, to)
		if err := p.parts.Push(&p.run); err != nil {
			return err
		}
	}
	return nil
}

// maxFolder is the longest name that file systems take.
const maxFolder = 255

// begin ends the file in hand, and begins that of a row.
func (p *partitioner) begin(b *column.Batch, row int) error {
	if p.writer != nil {
		if err := p.writer.Close(); err != nil {
			return mr.Fatal(err)
		}
	}
	folders := make([]string, len(p.keys))
	for k, i := range p.keys {
		folders[k] = folderName(p.fields[i], b.Columns[i].Value(row))
		if len(folders[k]) > maxFolder {
			return mr.Fatal(fmt.Errorf("--partition-by: %.60s... is longer than the %d bytes that a folder's name may have", folders[k], maxFolder))
		}
	}
	if err := p.task.BeginPart(strings.Join(folders, "/")); err != nil {
		return err
	}
	return p.open(p.kept)
}

// folderName returns key=value, as Hive escapes them. It also escapes the first character
// of text that would be read as NULL, and of a key that would hide the folder.
func folderName(f column.Field, v column.Value) string {
	key := escape(f.Name, strings.HasPrefix(f.Name, "."))
	if v.Null {
		return key + "=" + catalog.NullFolder
	}
	text := column.String(f.Type, v)
	return key + "=" + escape(text, text == catalog.NullFolder || strings.EqualFold(text, "null"))
}

func escape(text string, first bool) string {
	var escaped []byte
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		if r < ' ' || r == utf8.RuneError && size == 1 || strings.ContainsRune("\"#%'*/:=?\\\x7f{[]^", r) || first && i == 0 {
			escaped = fmt.Appendf(escaped, "%%%02X", text[i])
		} else {
			escaped = append(escaped, text[i:i+size]...)
		}
		i += size
	}
	return string(escaped)
}
