package autoscale

import (
	"slices"
	"time"
)

// A Governor turns a demand that jumps about into a steady size: up at once,
// and down only to the peak of the last Hold, when that is clearly lower.
// It is pure: time is passed in.
type Governor struct {
	Min, Max int
	Hold     time.Duration

	size  int
	peaks []peak // within Hold, oldest first, each lower than the one before
}

type peak struct {
	at     time.Time
	wanted int
}

// Step takes the demand of the moment and returns the size to have.
func (g *Governor) Step(now time.Time, wanted int) int {
	wanted = min(max(wanted, g.Min), g.Max)
	g.peaks = slices.DeleteFunc(g.peaks, func(p peak) bool { return p.wanted <= wanted || now.Sub(p.at) >= g.Hold })
	g.peaks = append(g.peaks, peak{now, wanted})
	// A small dip is noise, unless it is all the way to the floor.
	if top := g.peaks[0].wanted; top > g.size || 4*top < 3*g.size || top == g.Min {
		g.size = top
	}
	return g.size
}
