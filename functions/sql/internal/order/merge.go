package order

import (
	"slices"
	"sort"

	"example.com/drover/functions/sql/internal/spill"
	"example.com/drover/functions/table/column"
)

// merge hands on the rows of some runs in order, those of earlier runs first where they tie, and closes the runs.
//
// It holds a batch of each run. All the rows up to the least of those batches'
// last keys can go, so it sorts them together, and reads on in that run.
func merge(runs []*spill.File, types []column.Type, to func(*column.Batch) error) error {
	type head struct {
		*spill.Reader
		batch *column.Batch
		from  int
	}
	var heads []*head
	for _, run := range runs {
		defer run.Close()
		heads = append(heads, &head{Reader: run.Read(0), batch: &column.Batch{}})
	}
	due := column.NewStore(types)
	var view, out column.Batch
	for {
		for _, h := range heads {
			if h.from == h.batch.Len {
				var err error
				if h.batch, err = h.Next(); err != nil {
					return err
				}
				h.from = 0
			}
		}
		if heads = slices.DeleteFunc(heads, func(h *head) bool { return h.batch == nil }); len(heads) == 0 {
			return nil
		}
		least, bound := 0, ""
		for i, h := range heads {
			if last := keysOf(h.batch)[h.batch.Len-1]; i == 0 || last < bound {
				least, bound = i, last
			}
		}
		due.Clear()
		for i, h := range heads {
			keys := keysOf(h.batch)[h.from:]
			n := sort.Search(len(keys), func(j int) bool { return keys[j] > bound || keys[j] == bound && i > least })
			view.Slice(h.batch, h.from, h.from+n)
			due.Append(&view, nil)
			h.from += n
		}
		for positions := range slices.Chunk(arrange(keysOf(&due.Batch)), column.BatchRows) {
			out.Gather(&due.Batch, positions)
			if err := to(&out); err != nil {
				return err
			}
		}
	}
}
