// Package kmeans gathers points into k clusters. It is a loop over two stages:
// each round broadcasts the centres to the tasks that read the points, and moves
// each centre to the mean of the points nearest to it.
//
//	drover run ./examples/kmeans --clusters 2 examples/kmeans/points.txt -o -
package kmeans

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"

	"example.com/drover/functions/mr"
)

// Function reads lines "x y", and writes the centres. The first k points are the first centres.
var Function = &mr.Function{
	Summary: "Find the centres of clusters of points",
	Options: []mr.Option{{Name: "clusters", Type: mr.Int, Default: "3", Help: "how many centres to find"}},
	Plan: func(s mr.Setup) (*mr.Plan, error) {
		if s.Options.Int("clusters") < 1 {
			return nil, fmt.Errorf("--clusters must be at least 1, not %d", s.Options.Int("clusters"))
		}
		return &mr.Plan{
			Stages: []mr.Stage{
				{Name: "first", Read: &mr.Read{Aside: true}, Run: offerFirst},
				{Name: "centres", From: []string{"first"}, Tasks: 1, Run: takeFirst},
				{Name: "assign", Read: &mr.Read{}, Side: []string{"centres"}, Run: assign},
				{Name: "move", From: []string{"assign"}, Side: []string{"centres"}, Tasks: 1, Run: move},
				{Name: "write", Side: []string{"move"}, Run: write},
			},
			Loop: &mr.Loop{Stage: "assign", Through: "move", Replaces: "centres", MaxRounds: 100, Counter: moved},
		}, nil
	},
}

const moved = mr.Internal + "moved_centres"

// A mass is the sum of n points.
type mass struct{ x, y, n float64 }

func (m *mass) add(p mass) { m.x, m.y, m.n = m.x+p.x, m.y+p.y, m.n+p.n }

func (m mass) distance(p mass) float64 { return math.Hypot(m.x-p.x, m.y-p.y) }

func (m mass) encode() []byte {
	return mr.AppendFloat(mr.AppendFloat(mr.AppendFloat(nil, m.x), m.y), m.n)
}

func decode(b []byte) mass {
	return mass{mr.DecodeFloat(b), mr.DecodeFloat(b[mr.IntSize:]), mr.DecodeFloat(b[2*mr.IntSize:])}
}

func eachPoint(t *mr.Task, fn func(mass)) error {
	return t.Lines(func(line []byte) error {
		if fields := bytes.Fields(line); len(fields) == 2 {
			x, errX := strconv.ParseFloat(string(fields[0]), 64)
			y, errY := strconv.ParseFloat(string(fields[1]), 64)
			if errX == nil && errY == nil && !math.IsNaN(x+y) && !math.IsInf(x+y, 0) {
				fn(mass{x, y, 1})
				return nil
			}
		}
		return mr.Bad("want two numbers")
	})
}

// offerFirst emits a split's first points under one key, which keeps them in input order.
func offerFirst(t *mr.Task) error {
	left := t.Options.Int("clusters")
	return eachPoint(t, func(p mass) {
		if left--; left >= 0 {
			t.Emit(nil, p.encode())
		}
	})
}

func takeFirst(t *mr.Task) error {
	points, err := load(t.Records(), t.Options.Int("clusters"))
	emit(t, points)
	return err
}

func assign(t *mr.Task) error {
	centres, err := mr.Broadcast(t, "centres", func() ([]mass, int64, error) {
		centres, err := load(t.Side("centres"), math.MaxInt)
		return centres, int64(3 * mr.IntSize * len(centres)), err
	})
	if err != nil {
		return err
	}
	sums := make([]mass, len(centres))
	err = eachPoint(t, func(p mass) {
		nearest := 0
		for i, c := range centres {
			if c.distance(p) < centres[nearest].distance(p) {
				nearest = i
			}
		}
		sums[nearest].add(p)
	})
	emit(t, sums)
	return err
}

// move leaves a centre that has no points where it is.
func move(t *mr.Task) error {
	centres, err := load(t.Side("centres"), math.MaxInt)
	if err != nil {
		return err
	}
	before := slices.Clone(centres)
	err = t.Groups(func(g *mr.Group) error {
		var sum mass
		for value := range g.Values() {
			sum.add(decode(value))
		}
		if sum.n > 0 {
			centres[mr.DecodeInt(g.Key)] = mass{sum.x / sum.n, sum.y / sum.n, 1}
		}
		return nil
	})
	if !slices.Equal(centres, before) {
		t.Count(moved, 1)
	}
	emit(t, centres)
	return err
}

func write(t *mr.Task) error {
	centres, err := load(t.Side("move"), math.MaxInt)
	for _, c := range centres {
		t.Emit(fmt.Appendf(nil, "%.6g %.6g", c.x, c.y), nil)
	}
	return err
}

// emit keys masses by their cluster's number.
func emit(t *mr.Task, masses []mass) {
	for i, m := range masses {
		t.Emit(mr.AppendInt(nil, int64(i)), m.encode())
	}
}

func load(records mr.Records, most int) (masses []mass, err error) {
	for _, value, ok := records.Next(); ok && len(masses) < most; _, value, ok = records.Next() {
		masses = append(masses, decode(value))
	}
	return masses, records.Err()
}
