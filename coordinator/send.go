package coordinator

import (
	"cmp"
	"sync"

	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/sched"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/task"
)

// inlineDataset is the largest list of runs that a task carries itself.
const inlineDataset = 64 << 10

// A dataset is stored once, by the first task to need it.
type dataset struct {
	of  job.Input
	get func() (task.Dataset, error)
}

// send publishes tasks, beside the loop. Those that read earlier stages may have
// to wait for a store, and go each on its own; the rest go together, in order.
func (t *term) send(publications []sched.Publication) {
	var ready []*sched.Publication
	for i := range publications {
		p := &publications[i]
		from, side := t.datasetsOf(p.Task.ID.Job, p.From), t.datasetsOf(p.Task.ID.Job, p.Side)
		if len(from)+len(side) == 0 {
			ready = append(ready, p)
		} else {
			t.background.Go(func() { t.publish(p, from, side) })
		}
	}
	if len(ready) > 0 {
		t.background.Go(func() {
			for _, p := range ready {
				t.publish(p, nil, nil)
			}
		})
	}
}

func (t *term) publish(p *sched.Publication, from, side []*dataset) {
	var err error
	if p.Task.From, err = resolve(from); err == nil {
		p.Task.Side, err = resolve(side)
	}
	if err == nil {
		err = t.Queue.Publish(p.Lane, &p.Task)
	}
	if err != nil {
		t.post(func() {
			delete(t.datasets, p.Task.ID.Job) // they remember the error
			t.loop.Unsent(&p.Task, err)
		})
	}
}

func (t *term) datasetsOf(id string, inputs []job.Input) (list []*dataset) {
	for _, in := range inputs {
		if t.datasets[id] == nil {
			t.datasets[id] = map[int]*dataset{}
		}
		last := cmp.Or(in.Merged, in.Snapshot).Number
		d := t.datasets[id][last]
		if d == nil || d.of != in {
			d = &dataset{in, sync.OnceValues(func() (task.Dataset, error) {
				stored, err := blob.Put(t.ctx, t.Access, blob.WorkPrefix(id), task.Encode(in.Holdings()), inlineDataset)
				s := &in.Shared
				return task.Dataset{Stage: in.Number, Name: s.Name, Tasks: s.Tasks, Runs: stored, Merge: last, Partitions: s.Partitions, Sends: s.Sends}, err
			})}
			t.datasets[id][last] = d
		}
		list = append(list, d)
	}
	return list
}

func resolve(datasets []*dataset) (list []task.Dataset, err error) {
	list = make([]task.Dataset, len(datasets))
	for i, d := range datasets {
		if list[i], err = d.get(); err != nil {
			return nil, err
		}
	}
	return list, nil
}
