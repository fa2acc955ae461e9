package deploy

import (
	"context"
	"maps"
	"slices"
	"strings"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
)

// checkCycles refuses a version with which some function's output would start that function
// again, by itself or through others. It also keeps the number of functions within its limit.
func (c *Catalog) checkCycles(ctx context.Context, name string, added bool, v version) error {
	all, err := c.shelf.All(ctx)
	if err != nil {
		return err
	} else if added && len(all) >= maxFunctions {
		return invalid("", "there are already %d functions, which is the limit", maxFunctions)
	}
	g := triggerGraph{Catalog: c, records: map[string]*record{}, watches: map[string]files.Location{}, cleared: map[string]bool{}}
	for _, r := range append(all, &record{Name: name, Current: v.Number, Versions: []version{v}}) {
		g.records[r.Name] = r
	}
	starts := []string{name}
	for _, r := range g.records {
		if at, err := files.Parse(r.trigger().Upload); err == nil {
			if g.watches[r.Name] = at; c.Expander("").Calls(r.definition().Spec) { // perhaps of this one
				starts = append(starts, r.Name)
			}
		}
	}
	g.watchers = slices.Sorted(maps.Keys(g.watches))
	for _, start := range starts {
		if err := g.follow(ctx, []string{start}); err != nil {
			return err
		}
	}
	return nil
}

// A triggerGraph leads from each function to those that watch its outputs.
type triggerGraph struct {
	*Catalog
	records  map[string]*record
	watches  map[string]files.Location
	watchers []string
	cleared  map[string]bool // no cycle can be reached from these
}

// follow looks for a cycle beyond the last function of a way.
func (g *triggerGraph) follow(ctx context.Context, way []string) error {
	name := way[len(way)-1]
	if _, watches := g.watches[name]; !watches || g.cleared[name] {
		return nil
	}
	for _, out := range g.outputs(ctx, name) {
		for _, next := range g.watchers {
			if !files.Overlap(g.watches[next], out) {
				continue
			} else if i := slices.Index(way, next); i >= 0 {
				through := ""
				if next != name {
					through = " through " + strings.Join(way[i+1:], " and ")
				}
				return invalid("trigger.upload", "%s would trigger itself%s: %s writes where it watches, in %v", next, through, name, g.watches[next])
			} else if err := g.follow(ctx, append(way, next)); err != nil {
				return err
			}
		}
	}
	g.cleared[name] = true
	return nil
}

// outputs returns where a triggered run would write. One that cannot start writes nothing.
func (g *triggerGraph) outputs(ctx context.Context, name string) (outputs []files.Location) {
	e := g.Expander(g.NewID())
	e.Find = func(_ context.Context, name string) (api.Function, error) {
		r := g.records[name]
		if r == nil {
			return api.Function{}, api.Errorf(api.NotFound, "", "")
		}
		fn := r.function()
		fn.Definition = r.definition()
		return fn, nil
	}
	s, _ := e.Expand(ctx, spec.TriggerCall(name, g.records[name].trigger().Upload, e.Job, ""))
	for _, step := range append(s.Steps, s.Step) {
		if at, err := files.Parse(step.Output); err == nil {
			outputs = append(outputs, at)
		}
	}
	return outputs
}
