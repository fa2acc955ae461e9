package mr

// A Range is the numbers from From up to, and without, To.
type Range struct {
	From int `json:"from"`
	To   int `json:"to"`
}

// A Share is what one task reads: some partitions of each stage in From and, of
// a stage named in Makers, only what those of its tasks made.
type Share struct {
	Partitions Range            `json:"partitions"`
	Makers     map[string]Range `json:"makers,omitempty"`
}

// Shares divides finished stages, which have equally many partitions, into shares
// of about target bytes, in order. Small partitions are merged with their neighbours.
//
// Cut, unless it is "", names a stage whose part of a large partition may be divided
// by the tasks that made it. Each of those shares has all that the other stages hold
// in the partition, as the two sides of a join need.
func Shares(target int64, cut string, from ...*StageProgress) (shares []Share) {
	var held int64 // by the last share, if that may take more
	open := false
	for p := range from[0].Sizes {
		var size int64
		var makers []Range
		for _, s := range from {
			size += s.Sizes[p]
		}
		for _, s := range from {
			if s.Name == cut { // no piece is smaller than what is read again with each
				makers = divide(s.TaskSizes, s.Sizes[p]/max(target, size-s.Sizes[p], 1))
			}
		}
		switch {
		case len(makers) > 1:
			for _, r := range makers {
				shares = append(shares, Share{Range{p, p + 1}, map[string]Range{cut: r}})
			}
			open = false
		case open && (held+size <= target || held == 0 || size == 0):
			shares[len(shares)-1].Partitions.To++
			held += size
		default:
			shares, held, open = append(shares, Share{Partitions: Range{p, p + 1}}), size, true
		}
	}
	return shares
}

// divide cuts a list into at most n ranges of about equal weight.
func divide(weights []int64, n int64) (ranges []Range) {
	var left, held int64
	for _, w := range weights {
		left += w
	}
	from := 0
	for i, w := range weights {
		if held += w; n > 1 && held > 0 && held >= left/n && held < left {
			ranges, from = append(ranges, Range{from, i + 1}), i+1
			left, held, n = left-held, 0, n-1
		}
	}
	return append(ranges, Range{from, len(weights)})
}
