package stage

import (
	"cmp"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
)

// sizes decides how finely work is cut.
type sizes struct {
	slots    int64
	memory   int64 // of a task
	reducers int
}

func newSizes(p *mr.Progress) sizes {
	const slotsToCome, memoryToCome = 4, 256 << 20 // a fleet of none will grow
	return sizes{int64(cmp.Or(p.Slots, slotsToCome)), cmp.Or(p.Memory, memoryToCome), p.Reducers}
}

const (
	minShare      = 512 << 10 // less is not worth a task
	maxPartitions = 4096
	maxBroadcast  = 64 << 20
)

// share returns how many of the bytes that some edges have sent one task should take.
func (s sizes) share(edges ...*edge) int64 {
	var total, sent int64
	for _, e := range edges {
		total, sent = total+e.bytes, sent+e.sent
	}
	share := max(min(total/s.slots+total/(8*s.slots), s.memory/8), minShare)
	if s.reducers > 0 {
		share = total / int64(s.reducers)
	}
	return int64(float64(sent)*float64(share)/float64(total+1)) + 1
}

// partitions returns into how many parts to hash about so many bytes. Tasks take
// several, so too many cost little, and too few cannot be mended.
func (s sizes) partitions(bytes float64) int {
	return max(int(min(max(float64(2*s.slots), bytes/float64(s.memory/16)), maxPartitions)), s.reducers, 2)
}

// broadcastRoom returns the most bytes of one edge that each worker is to hold,
// when it holds some already. Its table takes two or three times as much.
func (s sizes) broadcastRoom(held int64) int64 { return min(s.memory/6-held, maxBroadcast) }

// expected guesses the bytes of an operator's rows.
func expected(n *node) float64 {
	width := 1.0
	for _, c := range n.Columns {
		if width += 8; c.Type.Storage() == column.Texts {
			width += 16
		}
	}
	return n.Estimate * width
}
