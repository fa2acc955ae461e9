package disk

import (
	"fmt"
	"slices"
	"sync"

	"example.com/drover/coordinator/api"
)

// Negligible is the size below which a failed job's work is never dropped, and
// is no reason to drop another's.
const Negligible = 1 << 20

// By default failed jobs get a share of the stores' free space or, where that is
// unknown, a fixed size.
const (
	freeShare    = 20
	defaultLimit = 10 << 30
)

// A Bound limits what failed jobs keep for a resume.
type Bound struct {
	// Size, if set, is the only rule. By default the limit goes by the stores, and
	// a job also loses its work when a later one has run it again.
	Size   int64
	Stores func() []api.Store
}

func (b Bound) limit() int64 {
	if b.Size > 0 {
		return b.Size
	}
	var free, least int64
	for _, s := range b.Stores() {
		if free += s.Free; s.Free == 0 && !s.Full {
			least = defaultLimit
		}
	}
	return max(free/freeShare, least)
}

// Surplus picks the failed jobs whose work is to be dropped, and says why of each.
// The oldest go first, and the limit never takes the newest.
func (b Bound) Surplus(ended []Remains) (why map[string]string) {
	ended = slices.DeleteFunc(slices.Clone(ended), func(r Remains) bool { return !r.Succeeded && r.Bytes < Negligible })
	slices.SortStableFunc(ended, func(a, b Remains) int { return b.Worked.Compare(a.Worked) })
	why = map[string]string{}
	limit, kept := sync.OnceValue(b.limit), int64(0)
	for i, r := range ended {
		switch later := slices.IndexFunc(ended[:i], r.supersededBy); {
		case r.Succeeded:
		case later >= 0 && b.Size == 0:
			why[r.Job] = fmt.Sprintf("job %s ran it again", ended[later].Job)
		default:
			if kept += r.Bytes; kept > r.Bytes && kept > limit() {
				why[r.Job] = fmt.Sprintf("failed jobs kept more than %s (DROVER_FAILED_SIZE)", api.Size(limit()))
			}
		}
	}
	return why
}

// supersededBy spares a failure whose spec has since succeeded elsewhere, since
// its input may have changed between the two.
func (r Remains) supersededBy(later Remains) bool {
	return later.Target == r.Target || !later.Succeeded && later.Work == r.Work
}
