package task

import (
	"encoding/binary"
	"math"

	"example.com/drover/functions/mr"
)

// A Share is an [mr.Share] as messages and the journal hold it.
type Share struct {
	Partitions [2]int            `cbor:"1,keyasint"`
	Makers     map[string][2]int `cbor:"2,keyasint,omitempty"`
}

// ShareOf converts from the SDK's form.
func ShareOf(s mr.Share) Share {
	share := Share{Partitions: [2]int{s.Partitions.From, s.Partitions.To}}
	for name, r := range s.Makers {
		if share.Makers == nil {
			share.Makers = map[string][2]int{}
		}
		share.Makers[name] = [2]int{r.From, r.To}
	}
	return share
}

// SDK converts back.
func (s Share) SDK() mr.Share {
	share := mr.Share{Partitions: mr.Range{From: s.Partitions[0], To: s.Partitions[1]}}
	for name, r := range s.Makers {
		if share.Makers == nil {
			share.Makers = map[string]mr.Range{}
		}
		share.Makers[name] = mr.Range{From: r[0], To: r[1]}
	}
	return share
}

// Sizes has the bytes in each partition of a run, as varints. A 0 is followed by
// the number of empty partitions that it stands for.
type Sizes []byte

// PackSizes encodes a size for each partition.
func PackSizes(sizes []int64) (packed Sizes) {
	var empty uint64
	for _, size := range sizes {
		if size == 0 {
			empty++
			continue
		}
		if empty > 0 {
			packed, empty = binary.AppendUvarint(append(packed, 0), empty), 0
		}
		packed = binary.AppendUvarint(packed, uint64(size))
	}
	return packed
}

// All yields the partitions that are not empty, with their sizes.
func (s Sizes) All(yield func(partition int, size int64) bool) {
	next := func() uint64 {
		v, n := binary.Uvarint(s)
		if n <= 0 {
			n = len(s)
		}
		s = s[n:]
		return v
	}
	for partition := 0; len(s) > 0; {
		if size := int64(next()); size == 0 {
			partition += int(min(next(), math.MaxInt32))
		} else if partition++; !yield(partition-1, size) {
			return
		}
	}
}

// AddTo adds each size to its partition's sum, and returns their total.
func (s Sizes) AddTo(sums []int64) (total int64) {
	for partition, size := range s.All {
		if partition >= len(sums) {
			break
		}
		sums[partition] += size
		total += size
	}
	return total
}
