package mr

import (
	"bytes"
	"slices"
	"sort"
)

const (
	sampledKeys = "sampled_keys"
	// maxBoundary bounds the memory for boundaries. Keys that agree on this
	// many bytes share a partition.
	maxBoundary = 4 << 10
)

// ByRange makes a Read stage partition by ranges of keys, so that the parts of
// the stage that follows are in key order when joined in name order. It returns
// the stages to put in its place: one that runs it on a sample of the input to
// find even ranges, and the stage itself.
func ByRange(stage Stage) []Stage {
	run, group, read := stage.Run, stage.Group, *stage.Read
	if group == nil {
		group = func(key []byte) []byte { return key }
	}
	read.Sample = true
	sample := Stage{
		Name: stage.Name + "-sample", Read: &read, Side: stage.Side, Memory: stage.Memory,
		Run: func(t *Task) error {
			s := &sampler{engine: t.engine, group: group}
			err := run(newTask(t.ctx, t.Info, t.Options, lenient{t.input}, s))
			t.Count(sampledKeys, s.keys)
			return err
		},
	}
	stage.Side = append(slices.Clone(stage.Side), sample.Name)
	stage.Run = func(t *Task) error {
		bounds, err := Broadcast(t, "the ranges of "+sample.Name, func() (bounds [][]byte, size int64, err error) {
			bounds, err = boundaries(t.Side(sample.Name), t.Totals[sampledKeys], t.Partitions)
			for _, key := range bounds {
				size += int64(len(key))
			}
			return bounds, size, err
		})
		if err != nil {
			return err
		}
		t.PartitionBy(func(key []byte, _ int) int {
			key = group(key)
			return sort.Search(len(bounds), func(i int) bool { return bytes.Compare(key, bounds[i]) < 0 })
		})
		return run(t)
	}
	return []Stage{sample, stage}
}

// boundaries returns the first key of each partition after the first.
func boundaries(sample Records, keys int64, partitions int) ([][]byte, error) {
	var bounds [][]byte
	for seen := int64(0); len(bounds) < partitions-1; seen++ {
		key, _, ok := sample.Next()
		if !ok {
			break
		}
		if seen*int64(partitions) >= int64(len(bounds)+1)*keys {
			bounds = append(bounds, bytes.Clone(key))
		}
	}
	return bounds, sample.Err()
}

// A sampler keeps only the keys of what a stage emits, and none of its counts.
type sampler struct {
	engine
	group func([]byte) []byte
	keys  int64
}

func (s *sampler) Emit(key, _ []byte) {
	key = s.group(key)
	s.engine.Emit(key[:min(len(key), maxBoundary)], nil)
	s.keys++
}

func (s *sampler) EmitInt(key []byte, _ int64) { s.Emit(key, nil) }
func (s *sampler) Count(string, int64)         {}

// lenient leaves bad records for the stage that reads the whole input to report.
type lenient struct{ input }

func (lenient) Reject(int, int64, []byte, string) error { return nil }
