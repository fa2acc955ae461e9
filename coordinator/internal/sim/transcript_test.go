package sim

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/internal/lead"
	"example.com/drover/coordinator/sched"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/builtin"
	"example.com/drover/runtime/documents"
	"example.com/drover/runtime/task"
)

func init() {
	flag.BoolFunc("update", "write the transcripts' output anew", func(v string) error { return flag.Set("rewrite", v) })
}

// TestTranscripts gives the real loop the commands in testdata, and compares what it
// does with the text below each. Nothing is left to chance, and only wait takes time.
//
//	stores HOST=RACK...             gives hosts a store each
//	lead                            a new coordinator takes over, from the journal
//	worker NAME host= [slots=]      a worker joins
//	submit NAME [splits=] [reducers=] [priority=] [owner=]
//	                                each line below the command is a split, and names its hosts
//	start WORKER...                 each takes the next task of its lane
//	succeed ATTEMPT... [differs]    their results are stored; perhaps other ones than before
//	advance WORKER pages=           its attempt has made so many, which succeed counts
//	starve ATTEMPT                  it cannot read the result of the task named below the command
//	kill WORKER
//	wait DURATION                   a heartbeat is a second
//	status JOB...
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		s := &script{world: newWorld(0, 0), queued: map[string][]task.Task{}, startedAt: map[string]time.Time{}}
		s.began = s.now
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			s.T = t
			s.out.Reset()
			s.command(d)
			s.settle()
			return cmp.Or(s.out.String(), "nothing")
		})
	})
}

// A script plays the queue and the workers by command. It takes the clock, the journal and jobs' chores from a world.
type script struct {
	*testing.T
	*world
	began     time.Time
	loop      *lead.Loop
	queued    map[string][]task.Task // by lane
	fleet     []*task.Heartbeat
	attempts  int
	startedAt map[string]time.Time
	out       strings.Builder
}

func (s *script) command(d *datadriven.TestData) {
	var names []string
	for _, arg := range d.CmdArgs {
		if len(arg.Vals) == 0 && arg.Key != "differs" {
			names = append(names, arg.Key)
		}
	}
	switch d.Cmd {
	case "stores":
		for _, arg := range d.CmdArgs {
			s.cfg.Racks[arg.Key], s.cfg.StoreHosts[arg.Key] = arg.SingleVal(s.T), arg.Key
		}
	case "lead":
		var err error
		if s.loop, err = newStandby().TakeOver(s.now, s.read, lead.Config{Config: s.cfg}); err != nil {
			s.Fatal(err)
		}
	case "worker":
		k := &task.Heartbeat{Worker: names[0], Slots: 1}
		d.ScanArgs(s.T, "host", &k.Host)
		d.MaybeScanArgs(s.T, "slots", &k.Slots)
		k.Lane, s.fleet = s.cfg.StoreHosts[k.Host], append(s.fleet, k)
		s.heartbeats()
	case "submit":
		s.submit(names[0], d)
	case "start":
		for _, name := range names {
			s.start(s.worker(name))
		}
	case "succeed":
		for _, id := range names {
			k, a := s.end(id)
			run := task.Run{Store: k.Host, Key: id, Size: 1}
			if d.HasArg("differs") {
				run.Digest = uint64(s.attempts)
			}
			report := task.Report{Outcome: task.Succeeded, Output: run}
			if h, ok := k.Headway[id]; ok {
				report.Counters = map[string]int64{documents.Pages: h.Pages}
			}
			s.report(a, report)
		}
	case "advance":
		k, h := s.worker(names[0]), task.Headway{}
		d.ScanArgs(s.T, "pages", &h.Pages)
		k.Headway = map[string]task.Headway{k.Running[0].ID: h}
		s.heartbeats()
	case "starve":
		_, a := s.end(names[0])
		s.starve(a, d.Input)
	case "kill":
		k := s.worker(names[0])
		s.fleet = slices.DeleteFunc(s.fleet, func(other *task.Heartbeat) bool { return other == k })
	case "wait":
		s.wait(names[0])
	case "status":
		for _, id := range names {
			s.loop.Call(func() { s.sayStatus(id) }, nil)
		}
	default:
		d.Fatalf(s.T, "no such command")
	}
}

func (s *script) submit(id string, d *datadriven.TestData) {
	m := &model{world: s.world, id: id}
	for line := range strings.Lines(d.Input) {
		m.placed = append(m.placed, strings.Fields(line))
	}
	if d.MaybeScanArgs(s.T, "splits", &m.splits) {
		m.placed = make([][]string, m.splits)
	}
	m.splits, s.jobs[id] = len(m.placed), m
	stages := mapOnly
	if d.MaybeScanArgs(s.T, "reducers", &m.reducers) {
		stages = mapReduce
	}
	given := single(step("", stages, "/"+id, "/in"))
	d.MaybeScanArgs(s.T, "priority", &given.Priority)
	checked, err := spec.Check(builtin.All(), given)
	if err != nil {
		s.Fatal(err)
	}
	submission := job.Submission{Spec: checked.For(id)}
	d.MaybeScanArgs(s.T, "owner", &submission.Spec.Owner)
	s.loop.Call(func() { s.loop.Sched.Submit(id, submission) }, func() { s.say("answer", "%s is accepted", id) })
}

func (s *script) worker(name string) *task.Heartbeat {
	i := slices.IndexFunc(s.fleet, func(k *task.Heartbeat) bool { return k.Worker == name })
	if i < 0 {
		s.Fatalf("there is no worker %s", name)
	}
	return s.fleet[i]
}

func (s *script) heartbeats() {
	for _, k := range s.fleet {
		b := *k
		b.Running = slices.Clone(k.Running)
		s.loop.Receive(lead.Message{Heartbeat: &b})
	}
}

func (s *script) start(k *task.Heartbeat) {
	if len(s.queued[k.Lane]) == 0 || len(k.Running) == k.Slots {
		s.Fatalf("%s has no task to take, or no free slot", k.Worker)
	}
	t := s.queued[k.Lane][0]
	s.attempts++
	a := task.Attempt{ID: fmt.Sprint("a", s.attempts), Task: t.ID, Posting: t.Posting, Worker: k.Worker, Host: k.Host}
	s.queued[k.Lane], k.Running = s.queued[k.Lane][1:], append(k.Running, a)
	s.startedAt[a.ID] = s.now
	s.say(k.Worker, "starts %s as %s", s.taskName(t.ID), a.ID)
	s.loop.Receive(lead.Message{Started: &a})
}

// end takes an attempt from its worker.
func (s *script) end(id string) (*task.Heartbeat, task.Attempt) {
	for _, k := range s.fleet {
		for i, a := range k.Running {
			if a.ID == id {
				k.Running = slices.Delete(k.Running, i, i+1)
				return k, a
			}
		}
	}
	s.Fatalf("no worker runs %s", id)
	return nil, task.Attempt{}
}

func (s *script) report(a task.Attempt, r task.Report) {
	r.Attempt, r.Took = a, s.now.Sub(s.startedAt[a.ID])
	s.loop.Receive(lead.Message{Report: &r})
}

func (s *script) starve(a task.Attempt, missing string) {
	for stage := range s.loop.Jobs.Get(a.Task.Job).Stages {
		for i := range stage.Total() {
			if id := (task.ID{Job: a.Task.Job, Stage: stage.Number, Index: i}); s.taskName(id) == missing {
				s.report(a, task.Report{Outcome: task.Starved, Missing: id, MissingKey: stage.Result(i).Output.Key})
				return
			}
		}
	}
	s.Fatalf("there is no task %q", missing)
}

func (s *script) wait(duration string) {
	d, err := time.ParseDuration(duration)
	if err != nil {
		s.Fatal(err)
	}
	for end := s.now.Add(d); s.now.Before(end); s.settle() {
		if s.now = s.now.Add(beat / sched.TicksPerBeat); s.now.Sub(s.began)%beat == 0 {
			s.heartbeats()
		}
		s.loop.Tick("")
	}
}

// settle does what the loop asks, at once, until it waits.
func (s *script) settle() {
	for s.loop != nil {
		action, err := s.loop.Next(s.now)
		if err != nil {
			s.Fatal(err)
		}
		switch action := action.(type) {
		case *lead.Write:
			if action.Job == "" {
				s.say("journal", "a mark")
			}
			s.loop.Written(s.append(action))
		case lead.Listen:
			s.say("queue", "is emptied, and workers are asked for heartbeats")
			clear(s.queued)
			s.heartbeats()
		case lead.Ahead:
			s.startChores("ahead", action)
		case *lead.Batch:
			s.act(action)
		default:
			return
		}
	}
}

func (s *script) startChores(how string, tries []*lead.Try) {
	for _, c := range tries {
		s.say(how, "%s: %s", c.Job, c.Kind)
		s.loop.Call(func() { s.loop.Finish(c, s.jobs[c.Job].perform(&c.Chore), nil) }, nil)
	}
}

func (s *script) act(b *lead.Batch) {
	for _, r := range b.Records {
		s.sayEvent(r.Job, &r.Event)
	}
	for _, posting := range b.Withdraw {
		s.queued[posting.Lane] = slices.DeleteFunc(s.queued[posting.Lane], func(t task.Task) bool {
			if t.Posting == posting.Number {
				s.say("withdraw", "%s from %s", s.taskName(t.ID), posting.Lane)
			}
			return t.Posting == posting.Number
		})
	}
	for _, o := range b.Orders {
		for _, id := range o.Cancel {
			s.say("order", "%s to cancel %s", o.Worker, id)
			s.end(id)
		}
	}
	for _, p := range b.Publish {
		s.say("publish", "%s to %s", s.taskName(p.Task.ID), cmp.Or(p.Lane, "the shared lane"))
		s.queued[p.Lane] = append(s.queued[p.Lane], p.Task)
	}
	s.startChores("chore", b.Start)
	for _, answer := range b.Answers {
		answer()
	}
}
