package plan

import (
	"math"
	"slices"

	"example.com/drover/coordinator/internal/job"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/graph"
	"example.com/drover/runtime/input"
)

// measurer names the stage that finds the cuts of one that is cut by lines.
func measurer(name string) string { return "count lines for " + name }

// withMeasurers puts such a stage before each that needs it, so that it is the
// workers who read the input. The function knows nothing of them.
func withMeasurers(plan mr.Plan) *mr.Plan {
	var stages []mr.Stage
	for _, s := range plan.Stages {
		if read := s.Read; read != nil && (input.Cut{Read: *read}).ByLines() {
			stages = append(stages, mr.Stage{Name: measurer(s.Name), Read: &mr.Read{
				Inputs: read.Inputs, Files: read.Files, SkipUnderscore: read.SkipUnderscore, Aside: true, WholeUpTo: math.MaxInt64,
			}})
			s.Side = append(slices.Clip(s.Side), measurer(s.Name))
		}
		stages = append(stages, s)
	}
	plan.Stages = stages
	return &plan
}

// measures returns the LinesPerSplit for which the chore's stage measures, or 0.
func measures(c *job.Chore) int {
	if rest := c.Graph.Stages[c.Index+1:]; len(rest) > 0 && rest[0].Read != nil && c.Planned().Name == measurer(rest[0].Name) {
		return rest[0].Read.LinesPerSplit
	}
	return 0
}

// measured returns what has been measured for the chore's stage. It is nil for a
// stage that has grown, or that 0.1.0 has laid.
func measured(c *job.Chore) *input.Measured {
	stage := c.Maker(graph.Edge{Stage: c.Graph.Index(measurer(c.Planned().Name))})
	if stage == nil {
		return nil
	}
	m := &input.Measured{}
	for _, result := range stage.Results {
		m.Blobs = append(m.Blobs, result.Marks)
	}
	return m
}
