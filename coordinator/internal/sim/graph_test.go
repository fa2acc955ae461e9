package sim

import (
	"fmt"
	"slices"
	"testing"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/internal/plan"
	"example.com/drover/coordinator/registry"
	"example.com/drover/coordinator/sched"
	"example.com/drover/functions/builtin"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/graph"
)

// Stages of these names pass on only some of their records.
func keeps(stage string, record int) bool {
	return (stage != "even" || record%2 == 0) && (stage != "odd" || record%2 == 1)
}

// census is the stage that the growing plan reads.
const census = "census"

var (
	// diamond has two branches, which take the map's batches by partition and whole.
	diamond = mr.Plan{Stages: []mr.Stage{
		{Name: "map", Read: &mr.Read{}, Sends: true, Partitions: 4},
		{Name: "even", From: []string{"map"}, Shares: []mr.Share{
			{Partitions: mr.Range{To: 3}},
			{Partitions: mr.Range{From: 3, To: 4}, Makers: map[string]mr.Range{"map": {To: 2}}},
			{Partitions: mr.Range{From: 3, To: 4}, Makers: map[string]mr.Range{"map": {From: 2, To: 99}}},
		}},
		{Name: "odd", Side: []string{"map"}, Tasks: 2, Sends: true},
		{Name: "end", From: []string{"even", "odd"}},
	}}

	// rounds repeats a diamond, beside a stage that nothing reads.
	rounds = mr.Plan{
		Stages: []mr.Stage{
			read, {Name: "even", From: []string{"map"}}, {Name: "odd", Side: []string{"map"}, Tasks: 2}, {Name: "both", From: []string{"even", "odd"}},
			{Name: "unread", Read: &mr.Read{}}, {Name: "end", From: []string{"both"}},
		},
		Loop: &mr.Loop{Stage: "even", Through: "both", Replaces: "map", MaxRounds: 2},
	}

	grower = &mr.Function{Name: "grower", Plan: func(mr.Setup) (*mr.Plan, error) {
		return &mr.Plan{
			Stages: []mr.Stage{{Name: "map", Read: &mr.Read{}, Sends: true, Partitions: 5}, {Name: census, Read: &mr.Read{}, Sends: true}},
			Grow:   grow, Grown: func(string, []byte) (mr.Stage, error) { return mr.Stage{}, nil },
		}, nil
	}}
	functions = append(registry.Functions{grower}, builtin.All()...)
)

// grow names its stages by the number of slots, which the model makes differ at each call.
func grow(p *mr.Progress) (mr.Growth, error) {
	last := &p.Stages[len(p.Stages)-1]
	after := func(s *mr.StageProgress) mr.Stage {
		return mr.Stage{Name: fmt.Sprint("grown-", len(p.Stages), "-", p.Slots), From: []string{s.Name}, Shares: mr.Shares(2, s.Name, s)}
	}
	switch {
	case last.Name == census && p.Stage("map").Done:
		next := after(p.Stage("map"))
		next.Partitions = 3
		return mr.Growth{Stages: []mr.Stage{next}}, nil
	case last.Name != census && last.Done && p.Stage(census).Done:
		_, err := p.Read(census)
		return mr.Growth{Stages: []mr.Stage{after(last)}, Last: true}, err
	}
	return mr.Growth{}, nil
}

func (m *model) grow(c *job.Chore) []job.Event {
	for _, s := range c.Progress() {
		m.require(!s.Done || s.Bytes() == int64(m.splits*m.records), "stage %s of %s has the sizes %v", s.Name, m.id, s.Sizes)
	}
	events, err := plan.Extend(c, grow, 1+m.rand.IntN(1000), func(stage *job.Snapshot) (_ [][]byte, lost []int, _ error) {
		for i, result := range stage.Results {
			if o := m.objects[result.Output.Key]; o == nil || m.down[o.store] {
				lost = append(lost, i)
			}
		}
		return nil, lost, nil
	})
	m.require(err == nil, "%s cannot grow: %v", m.id, err)
	return events
}

// gather returns the records that a task has from earlier stages. One with nothing
// but sides takes every so many of their partitions.
func (m *model) gather(p *sched.Publication, fetch fetcher) (records []int) {
	if m.records == 0 {
		return nil
	}
	t := &p.Task
	for k, stage := range slices.Concat(p.From, p.Side) {
		partitions, makers := mr.Range{To: stage.Shared.Partitions}, mr.Range{To: stage.Shared.Tasks}
		if k < len(p.From) {
			var share *mr.Share
			if t.Share != nil {
				share = new(t.Share.SDK())
			}
			partitions, makers = graph.Select(share, t.ID.Index, stage.Shared.Name, stage.Shared.Tasks)
		}
		runs := m.open(t.ID, stage, makers, fetch)
		for n := partitions.From; n < partitions.To; n++ {
			for _, run := range runs {
				taken := run.partitions[n]
				if k < len(p.From) || len(p.From) == 0 && t.Split.IsZero() && t.Upstream == nil && n%t.Stage.Tasks == t.ID.Index {
					records = append(records, taken...)
				}
			}
		}
	}
	return records
}

func TestIndependentStagesRunTogether(t *testing.T) {
	var wide mr.Plan
	for i := range 9 {
		wide.Stages = append(wide.Stages, mr.Stage{Name: fmt.Sprint(i)})
	}
	status, took := calm(1, 4, 2).submit(single(step("", wide, "/out")), model{taskTime: 10 * beat}).finish(t)
	if status.State != api.Succeeded || took < 20*beat || took > 25*beat {
		t.Errorf("eight stages of ten seconds, and then a last, took %v: %+v", took, status)
	}
}
