package sched

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"example.com/drover/coordinator/internal/job"
	"example.com/drover/runtime/task"
)

// A yard is a scheduler with a worker of one slot on each of two hosts.
type yard struct {
	*Scheduler
	running map[string]task.Attempt // by worker
	lanes   map[string][]task.Task
	ended   []job.Event
}

func newYard() *yard {
	return &yard{Scheduler: New(Config{Heartbeat: time.Second}, job.NewTable(), time.Unix(1e9, 0)), running: map[string]task.Attempt{}, lanes: map[string][]task.Task{}}
}

// pass lets time go by. Workers start what they are given, and stop only when told to.
func (y *yard) pass(t *testing.T, beats int) {
	for range beats * 2 {
		y.SetTime(y.now.Add(time.Second / 2))
		for _, w := range []string{"a", "b"} {
			if _, busy := y.running[w]; !busy && len(y.lanes[w]) > 0 {
				next := y.lanes[w][0]
				y.running[w], y.lanes[w] = task.Attempt{ID: fmt.Sprint(next.Posting), Task: next.ID, Posting: next.Posting, Worker: w}, y.lanes[w][1:]
			}
			beat := task.Heartbeat{Worker: w, Lane: w, Slots: 1}
			if a, busy := y.running[w]; busy {
				beat.Running = []task.Attempt{a}
			}
			y.Heartbeat(beat)
		}
		y.Tick()
		out := y.Flush()
		if len(out.Records) > 0 {
			t.Fatalf("the journal gets %+v", out.Records)
		}
		for _, p := range out.Withdraw {
			y.lanes[p.Lane] = slices.DeleteFunc(y.lanes[p.Lane], func(t task.Task) bool { return t.Posting == p.Number })
		}
		for _, p := range out.Publish {
			y.lanes[p.Lane] = append(y.lanes[p.Lane], p.Task)
		}
		for _, o := range out.Orders {
			if slices.Contains(o.Cancel, y.running[o.Worker].ID) {
				y.end(o.Worker, task.Returned, nil)
			}
		}
		for _, r := range out.Errands {
			if e := r.Event; e.Ended || e.Attempt != nil && e.Attempt.Report.Outcome == task.Succeeded {
				y.ended = append(y.ended, e)
			}
		}
	}
}

func (y *yard) end(worker string, outcome task.Outcome, result []byte) {
	y.Report(&task.Report{Attempt: y.running[worker], Outcome: outcome, Errand: result})
	delete(y.running, worker)
}

// on returns the worker that runs a task of a job, or "".
func (y *yard) on(id string) string {
	for worker, a := range y.running {
		if a.Task.Job == id {
			return worker
		}
	}
	return ""
}

func TestAnErrandThatFindsAStoreSilentTriesAnotherHost(t *testing.T) {
	y := newYard()
	y.SubmitErrands("e", "checking", []job.TaskSpec{{Hosts: []string{"a"}}}, 0, false)
	if c := y.Cluster(); c.Queue.Jobs != 0 || c.Queue.Waiting != 1 || fmt.Sprint(c.Upkeep) != "[checking: 0 of 1 tasks done; waiting for a worker: there is none that takes tasks]" {
		t.Errorf("%+v", c)
	}
	hosts := ""
	for y.pass(t, 3); y.on("e") != ""; y.pass(t, 3) {
		hosts += y.on("e")
		y.end(y.on("e"), task.Stalled, []byte(hosts))
	}
	if hosts != "aba" || len(y.ended) != 2 || string(y.ended[0].Attempt.Report.Errand) != "aba" || y.ended[1].Verdict.Error != "" || len(y.live) > 0 {
		t.Errorf("it ran on %s, and gave %+v", hosts, y.ended)
	}
}

func TestOnlyUrgentErrandsTakeSlotsFromLongTasks(t *testing.T) {
	for _, urgent := range []bool{false, true} {
		y := newYard()
		y.SubmitErrands("long", "", make([]job.TaskSpec, 10), 0, false)
		y.pass(t, 2)
		y.SubmitErrands("e", "", make([]job.TaskSpec, 1), 0, urgent)
		if y.pass(t, urgentBeats-1); y.on("e") != "" {
			t.Fatal("it has not waited")
		}
		if y.pass(t, 10); (y.on("e") != "") != urgent || y.on("long") == "" {
			t.Errorf("urgent %v: %+v", urgent, y.running)
		}
		y.CancelErrands("long")
		if y.pass(t, 3); y.on("long") != "" || y.on("e") == "" {
			t.Errorf("after the long tasks: %+v", y.running)
		}
	}
}
