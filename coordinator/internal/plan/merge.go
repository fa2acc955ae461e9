package plan

import (
	"maps"
	"slices"

	"example.com/drover/blocks/object"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/functions/mr"
)

const (
	// A merge task has all its runs open at once, with two frames of each in memory.
	minJoined, maxJoined = 3, 256
	memoryPerJoined      = 160 << 10
	// ampleRange is a range that further merging would hardly make cheaper to read.
	// Smaller merges keep more slots busy.
	ampleRange = 4 << 20
)

// Costs decide when a merge stage pays.
type Costs struct {
	Request int64 // as much as so many bytes that are read and written once more
	Stage   int64 // as much as so many requests
}

// The costs on stores that are servers, and on those that are folders.
var (
	ServerCosts = Costs{Request: 128 << 10, Stage: 2000}
	folderCosts = Costs{Request: 8 << 10, Stage: 2000}
)

func (p *Planner) costs() Costs {
	if slices.ContainsFunc(p.Access.Stores.All(), func(site object.Site) bool { return !site.Folder }) {
		return ServerCosts
	}
	return folderCosts
}

// Merges returns the events that add a merge stage for each stage whose runs are to be
// read in such small ranges that this pays. They go before the stages of the Build chore.
func Merges(c *job.Chore, costs Costs) (events []job.Event) {
	merged := map[int]bool{}
	for _, one := range c.Builds() {
		from, _ := c.Graph.Edges(one.Index, one.Round)
		for _, e := range from {
			makers := one.Maker(e)
			if merged[makers.Number] || c.Merged(makers) {
				continue
			}
			groups := costs.groups(makers, readers(one.Planned(), makers.Shared.Name))
			if len(groups) == 0 {
				continue
			}
			merged[makers.Number] = true
			stage, tasks := job.MergeOf(makers, groups)
			stage.Shared.Inline = Inline(len(tasks))
			for _, group := range groups {
				stage.Shared.Memory = max(stage.Shared.Memory, int64(len(group))*memoryPerJoined)
			}
			events = append(events, job.AddStage(stage, tasks)...)
		}
	}
	return events
}

// readers returns how many tasks of a stage read from all the makers of another.
func readers(s *mr.Stage, makers string) int64 {
	n := int64(s.Tasks)
	for _, share := range s.Shares {
		if _, some := share.Makers[makers]; some {
			n--
		}
	}
	return n
}

// groups returns the runs that each merge task would join, which are neighbours on
// one store. It returns none if that would save less than it costs.
func (costs Costs) groups(makers *job.Snapshot, readers int64) (groups [][]int) {
	if int64(makers.Shared.Tasks)*readers <= costs.Stage {
		return nil
	}
	type pile struct {
		tasks        []int
		bytes, reads int64
	}
	piles := map[string]pile{}
	for i, result := range makers.Results {
		run, reads := &result.Output, readers
		if run.Sizes != nil { // they spare the requests for what is empty
			reads = 0
			for range run.Sizes.All {
				reads = min(reads+1, readers)
			}
		}
		if run.Key != "" && run.Size < (reads-1)*costs.Request {
			p := piles[run.Store]
			piles[run.Store] = pile{append(p.tasks, i), p.bytes + run.Size, p.reads + reads}
		}
	}
	gain := -costs.Stage * costs.Request
	for _, store := range slices.Sorted(maps.Keys(piles)) {
		p := piles[store]
		runs := int64(len(p.tasks))
		if runs < minJoined {
			continue
		}
		n := max((runs+maxJoined-1)/maxJoined, min(p.bytes/(ampleRange*readers), runs/minJoined))
		gain += (p.reads-runs-n*readers)*costs.Request - p.bytes
		for k := range n {
			groups = append(groups, p.tasks[k*runs/n:(k+1)*runs/n])
		}
	}
	if gain <= 0 {
		return nil
	}
	return groups
}
