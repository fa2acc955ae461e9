package run

import (
	"slices"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/order"
	"example.com/drover/functions/sql/internal/physical"
	"example.com/drover/functions/sql/internal/spill"
	"example.com/drover/functions/table/column"
)

func (r *runner) exit(result Result) (flow.Sink, error) {
	columns := r.Columns(len(r.Steps))
	switch {
	case r.task.Partitions == 0 || r.Exit.Names != nil:
		fields := make([]column.Field, len(columns))
		for i, c := range columns {
			fields[i] = column.Field{Name: r.Exit.Names[i], Type: c.Type}
		}
		return result(r.task, fields)
	case r.Exit.Every > 0:
		types := []column.Type{column.Bytes.Type()}
		return &sampler{keyer: order.NewKeyer(columns, r.Exit.Order), every: r.Exit.Every, keys: column.NewStore(types), sender: newSender(r.task, types)}, nil
	}
	s := newSender(r.task, logical.Types(columns))
	if r.Exit.Samples != nil {
		bounds, err := r.bounds()
		keyer := order.NewKeyer(columns, r.Exit.Order)
		s.divide = func(b *column.Batch) error {
			for row, key := range keyer.Keys(b) {
				partition, _ := slices.BinarySearch(bounds, key)
				s.scatter.Choose(row, partition)
			}
			return s.scatter.Add(b)
		}
		return s, err
	}
	if r.task.Partitions > 1 {
		var hasher column.Hasher
		keys := make([]*column.Vector, len(r.Exit.Keys))
		s.divide = func(b *column.Batch) error {
			for i, id := range r.Exit.Keys {
				keys[i] = b.Columns[logical.Position(columns, id)]
			}
			return s.scatter.ByHash(b, hasher.Hash(keys, b.Len), 0)
		}
	}
	return s, nil
}

// bounds returns the last key of each range but the last.
func (r *runner) bounds() ([]string, error) {
	return mr.Broadcast(r.task, "bounds", func() (bounds []string, bytes int64, err error) {
		var samples []string
		err = r.edge(r.Exit.Samples)(func(b *column.Batch) error {
			for i := range b.Len {
				samples = append(samples, strings.Clone(b.Columns[0].Text(i)))
			}
			return nil
		})
		slices.Sort(samples)
		for i := 1; i < r.task.Partitions && len(samples) > 0; i++ {
			bounds = append(bounds, samples[i*len(samples)/r.task.Partitions])
			bytes += int64(len(bounds[i-1]))
		}
		return bounds, bytes, err
	})
}

// A sender sends rows to the stage's partitions.
type sender struct {
	task        *mr.Task
	scatter     *spill.Scatter
	divide      func(*column.Batch) error // nil for one partition
	rows, bytes int64
	buffer      []byte
}

func newSender(t *mr.Task, types []column.Type) *sender {
	s := &sender{task: t}
	s.scatter = spill.NewScatter(types, t.Partitions, s.send)
	return s
}

func (s *sender) send(partition int, b *column.Batch) error {
	s.buffer = column.Encode(s.buffer[:0], b)
	s.task.Send(partition, s.buffer)
	s.bytes += int64(len(s.buffer) + 7*b.Len*len(b.Columns)) // what numbers and the lengths of texts grow by
	return s.task.Context().Err()
}

func (s *sender) Push(b *column.Batch) error {
	if s.rows += int64(b.Len); s.divide != nil {
		return s.divide(b)
	}
	if b.Len < column.BatchRows/2 { // small batches are gathered
		for row := range b.Len {
			s.scatter.Choose(row, 0)
		}
		return s.scatter.Add(b)
	}
	if err := s.scatter.Flush(); err != nil {
		return err
	}
	return s.send(0, b)
}

func (s *sender) Finish() error {
	err := s.scatter.Flush()
	s.task.Count(physical.RowsSent, s.rows)
	s.task.Count(physical.BytesSent, s.bytes)
	return err
}

// A sampler sends the sort keys of evenly spaced rows.
type sampler struct {
	*sender
	keyer       *order.Keyer
	every, skip int64
	positions   []int32
	picked      column.Batch
	keys        *column.Store
}

func (s *sampler) Push(b *column.Batch) error {
	for s.positions = s.positions[:0]; s.skip < int64(b.Len); s.skip += s.every {
		s.positions = append(s.positions, int32(s.skip))
	}
	if s.skip -= int64(b.Len); len(s.positions) == 0 {
		return nil
	}
	const longest = 1 << 10 // a prefix divides the order as well
	s.picked.Gather(b, s.positions)
	s.keys.Clear()
	for _, key := range s.keyer.Keys(&s.picked) {
		s.keys.Add(column.Value{Text: key[:min(len(key), longest)]})
	}
	return s.sender.Push(&s.keys.Batch)
}
