package job

import "example.com/drover/runtime/input"

// An Extension adds tasks to a stage that began before all its input was listed.
type Extension struct {
	Step  int      `json:"step"`
	Specs [][]byte `json:"specs,omitempty"` // each an encoded TaskSpec

	// Listing is set in the last extension. It takes the place of the layout's partial one.
	Listing *input.Listing `json:"listing,omitempty"`
	Skipped int64          `json:"skipped,omitempty"`
	Settled uint64         `json:"settled,omitempty"`
}

// listing reports whether a step's stage awaits more tasks.
func (s *Step) listing() bool { return len(s.Stages) > 0 && s.last().Listing }

func (j *Job) extend(e *Extension, at Time) {
	step := &j.Steps[e.Step]
	s := step.last()
	s.addTasks(e.Specs)
	if s.Shared.Tasks = len(s.tasks); e.Listing != nil {
		layout := *step.Layout
		layout.Listing = *e.Listing
		step.Layout, s.Listing, s.Skipped, s.Settled = &layout, false, e.Skipped, e.Settled
	}
	s.fixed, s.snapshot, j.Replans = new(s.StageSpec), nil, 0
	s.noteEnd(at)
}

// Fixed returns the stage's spec as it is now, for other goroutines to read.
func (s *Stage) Fixed() *StageSpec { return s.fixed }
