package sorted

import (
	"cmp"
	"context"
	"io"
	"slices"

	"example.com/drover/functions/table/cells"
)

// A Snapshot is a table as a job gets it: as one file, which is its manifest and then
// the files of its runs, in order. A range of that file stands for a range of keys.
type Snapshot struct {
	*Manifest
	file   io.ReaderAt
	header int64
}

// OpenSnapshot reads the manifest of such a file.
func OpenSnapshot(file io.ReaderAt, size int64) (*Snapshot, error) {
	frame := make([]byte, min(int64(FrameSize), size))
	if err := fill(file, frame, 0); err != nil {
		return nil, err
	}
	n, err := Length(frame, size)
	if err != nil {
		return nil, err
	}
	data := make([]byte, n)
	if err := fill(file, data, 0); err != nil {
		return nil, err
	}
	m, err := Decode[Manifest](data)
	return &Snapshot{m, file, n}, err
}

func fill(file io.ReaderAt, p []byte, offset int64) error {
	if n, err := file.ReadAt(p, offset); n < len(p) {
		return err
	}
	return nil
}

// Stack returns the runs from one position up to another.
func (s *Snapshot) Stack(from, to int) Stack {
	stack := Stack{Versions: s.Versions, Expired: s.Expired(s.AsOf), Partial: to < len(s.Runs)}
	next := s.header
	for _, run := range s.Runs[:to] {
		stack.Layers = append(stack.Layers, run.Open(func(f File) Source {
			start := next
			next += f.Size
			return func(_ context.Context, p []byte, offset int64) error { return fill(s.file, p, start+offset) }
		}, nil))
	}
	stack.Layers = stack.Layers[from:]
	return stack
}

// Keys returns the keys that belong to a range of the file: each to one range, however the
// file is cut, and about as many bytes of them as the range has. It reports false for none.
func (s *Snapshot) Keys(offset, length int64) (keys cells.Range, ok bool) {
	starts := s.starts()
	from, to := starts.at(offset), starts.at(offset+length)
	if from == to {
		return keys, false
	}
	if keys.From = starts[from].key; to < len(starts) {
		keys.To = starts[to].key
	}
	return keys, !keys.Empty()
}

// Near returns a key from about an offset of the file, for a sample.
func (s *Snapshot) Near(offset int64) string {
	starts := s.starts()
	if i := starts.at(offset + 1); i > 0 {
		return starts[i-1].key
	}
	return ""
}

// starts has the first key of each segment, in order, and where the segment would be if the file were in that order.
type starts []start

type start struct {
	key    string
	offset int64
}

func (s *Snapshot) starts() (all starts) {
	for _, run := range s.Runs {
		for _, f := range run.Files {
			for _, segment := range f.Segments {
				all = append(all, start{segment.First, segment.Size})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b start) int { return cmp.Compare(a.key, b.key) })
	next := s.header
	for i := range all {
		all[i].offset, next = next, next+all[i].offset
	}
	return all
}

// at returns the first that is not before an offset.
func (s starts) at(offset int64) int {
	i, _ := slices.BinarySearchFunc(s, offset, func(s start, offset int64) int { return cmp.Compare(s.offset, offset) })
	return i
}
