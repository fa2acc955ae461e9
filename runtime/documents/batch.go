package documents

import (
	"cmp"
	"slices"

	"example.com/drover/runtime/input"
)

const (
	maxBatchDocuments = 1024

	// Slow documents share a task only in small batches, and the last of them not at
	// all, so that every slot has work until the end.
	slowBatchDocuments = 16
	slowBatchBytes     = 4 << 20
	slowSingles        = 4096
)

// batch adds a document to the split that is being filled, or to the next.
func (g *gatherer) batch(d input.Document) error {
	// A few slow documents should not all fall to one task.
	g.emitted++
	if g.Resize != nil && len(g.next) <= 1 {
		_, listed := g.Totals()
		g.Size = g.Resize(listed)
	}
	documents, bytes := min(max(max(g.expected, g.emitted)/16, 1), maxBatchDocuments), g.Size
	if g.Read.Documents.Slow {
		if g.last = append(g.last, d); len(g.last) <= slowSingles {
			return nil
		}
		d, g.last = g.last[0], g.last[1:]
		documents, bytes = slowBatchDocuments, min(bytes, slowBatchBytes)
	}
	var size int64
	if d.Reason == "" {
		size = sizeOf(&d)
	}
	if g.weight+size > bytes || int64(len(g.next)) >= documents {
		if err := g.flush(); err != nil {
			return err
		}
	}
	g.next = append(g.next, d)
	g.weight += size
	return nil
}

// finish yields all that is left.
func (g *gatherer) finish() error {
	// A document stays on one worker, so a long one that began last would leave the others idle.
	slices.SortStableFunc(g.last, func(a, b input.Document) int { return cmp.Compare(sizeOf(&b), sizeOf(&a)) })
	for _, d := range g.last {
		if err := g.flush(); err != nil {
			return err
		}
		g.next = append(g.next, d)
	}
	return g.flush()
}

// flush yields the split that is being filled, if it has anything.
func (g *gatherer) flush() error {
	if len(g.next) == 0 {
		return nil
	}
	s := input.Split{Documents: g.next}
	g.next, g.weight = g.next[:0], 0
	return cmp.Or(g.ctx.Err(), g.yield(s.Plan(g.access)))
}
