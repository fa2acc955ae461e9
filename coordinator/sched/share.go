package sched

import (
	"cmp"
	"slices"
)

// An owner is whoever has submitted some jobs. Owners have equal shares,
// however many jobs they have and whatever their priorities.
type owner struct {
	load   int    // its jobs' open postings, as of the last rank
	served uint64 // its last posting
}

// rank puts first the owner that is furthest below its fair share, and within each owner the job that is.
func (s *Scheduler) rank() {
	for _, r := range s.live {
		if r.owner == nil {
			r.owner = cmp.Or(s.owners[r.Spec.Owner], new(owner))
			s.owners[r.Spec.Owner] = r.owner
		}
		r.owner.load = 0
	}
	for _, r := range s.live {
		r.owner.load, r.owner.served = r.owner.load+r.load, max(r.owner.served, r.served)
	}
	slices.SortStableFunc(s.live, func(a, b *liveJob) int {
		if a.owner != b.owner {
			return cmp.Or(cmp.Compare(a.owner.load, b.owner.load), cmp.Compare(a.owner.served, b.owner.served), cmp.Compare(a.Spec.Owner, b.Spec.Owner))
		}
		return cmp.Or(cmp.Compare(a.share(), b.share()), cmp.Compare(a.served, b.served))
	})
}

// share is how much of its owner's part a job would hold with one task more, for its weight.
func (r *liveJob) share() float64 { return (float64(r.load) + 0.5) / r.weight }
