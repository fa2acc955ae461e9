package spill

import "example.com/drover/functions/table/column"

// A Scatter divides rows among partitions, and gathers each one's into batches
// that are worth writing.
type Scatter struct {
	write  func(partition int, b *column.Batch) error
	stores []*column.Store
	rows   [][]int32
	limit  int64 // of each store's bytes
}

// A Scatter holds about scatterBytes, or leastBatch for each partition.
const scatterBytes, leastBatch = 3 << 20, 4 << 10

// NewScatter returns a scatter of rows of some types. The batches that it writes may be of any length.
func NewScatter(types []column.Type, partitions int, write func(partition int, b *column.Batch) error) *Scatter {
	s := &Scatter{write: write, rows: make([][]int32, partitions), limit: max(scatterBytes/int64(partitions), leastBatch)}
	for range partitions {
		s.stores = append(s.stores, column.NewStore(types))
	}
	return s
}

// Partition returns which of n partitions a hash falls in. Each level divides
// afresh what one partition of another holds. An exchange has level 0.
func Partition(hash uint64, level, n int) int {
	return int(column.Mix(hash+uint64(level)) >> 32 * uint64(n) >> 32)
}

// ByHash adds each row of a batch to the [Partition] of its hash.
func (s *Scatter) ByHash(b *column.Batch, hashes []uint64, level int) error {
	for i, hash := range hashes {
		s.Choose(i, Partition(hash, level, len(s.rows)))
	}
	return s.Add(b)
}

// Choose names a partition for a row of the batch that is added next.
func (s *Scatter) Choose(row, partition int) {
	s.rows[partition] = append(s.rows[partition], int32(row))
}

// Add adds the rows that have been chosen.
func (s *Scatter) Add(b *column.Batch) error {
	for p, rows := range s.rows {
		if len(rows) == 0 {
			continue
		}
		store := s.stores[p]
		store.Append(b, rows)
		if s.rows[p] = rows[:0]; store.Len >= column.BatchRows || store.Used() >= s.limit {
			if err := s.flush(p); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Scatter) flush(p int) error {
	if s.stores[p].Len == 0 {
		return nil
	}
	defer s.stores[p].Clear()
	return s.write(p, &s.stores[p].Batch)
}

// Flush writes what is held back.
func (s *Scatter) Flush() error {
	for p := range s.stores {
		if err := s.flush(p); err != nil {
			return err
		}
	}
	return nil
}
