package job_test

import (
	"encoding/hex"
	"errors"
	"flag"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/task"
)

var update = flag.Bool("update", false, "write the golden file of a new version")

// story has an event of each kind.
func story() []job.Event {
	out := &task.Output{Job: "j", Location: "/out", PerFile: true}
	ending := func(i int, outcome task.Outcome) *job.Ending {
		return &job.Ending{Started: 5, Near: job.SameHost, Report: task.Report{
			Attempt: task.Attempt{ID: "a", Task: task.ID{Job: "j", Index: i}, Worker: "w", Host: "h"}, Outcome: outcome,
			Staged: task.Blob{Data: []byte("s")}, Output: task.Run{Store: "h", Key: "k", Size: 9, Digest: 7}, Counters: map[string]int64{"n": 2},
		}}
	}
	step := spec.Step{Step: api.Step{Function: "each", Input: []string{"/in\xff"}, Output: "/out"}, From: []int{-1}, PerFile: true}
	events := []job.Event{
		{Submitted: &job.Submission{Key: "key", Spec: spec.Job{Name: "name", Steps: []spec.Step{step}, MaxAttempts: 4}}},
		{Laid: &job.Layout{Plan: job.PlanOf(&mr.Plan{Stages: []mr.Stage{{Name: "map", Read: &mr.Read{}}}}), Reducers: 1, SplitSize: 64}},
	}
	events = append(events, job.AddStage(job.StageSpec{Reads: true, Shared: task.Stage{Name: "map", Output: out}}, []job.TaskSpec{
		{Label: "a", Bytes: 3, Hosts: []string{"h"}, Split: task.Blob{Stores: []string{"h"}, Key: "p", Size: 4, Sum: 5}},
		{Known: task.Encode(job.Result{Counters: map[string]int64{"n": 40}})},
	})...)
	events = append(events,
		job.Event{Attempt: ending(0, task.Failed)}, job.Event{Verdict: &job.Verdict{State: api.Failed, Error: "e"}},
		job.Event{Ended: true}, job.Event{Resumed: true},
		job.Event{Attempt: ending(0, task.Succeeded)}, job.Event{Reopened: &job.Selection{Tasks: []int{0}}},
		job.Event{Attempt: ending(0, task.Succeeded)}, job.Event{Published: &job.Selection{Tasks: []int{0}}},
		job.Event{Sealed: new(0)}, job.Event{Committed: new(0)}, job.Event{Verdict: &job.Verdict{State: api.Succeeded}}, job.Event{Ended: true},
	)
	for i := range events {
		events[i].At = job.Time(i + 1)
	}
	return events
}

func TestAJournalOfVersion1Opens(t *testing.T) {
	const golden = "testdata/journal-1.hex"
	if *update {
		if err := os.WriteFile(golden, []byte(hex.EncodeToString(job.Records(story())[0])+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	text, _ := os.ReadFile(golden)
	record, _ := hex.DecodeString(strings.TrimSpace(string(text)))
	stored, fresh := job.NewTable(), job.NewTable()
	if err := stored.Replay("j", record); err != nil {
		t.Fatal(err)
	}
	for _, e := range story() {
		fresh.Apply("j", e)
	}
	j := stored.ByKey("key")
	status := j.Status()
	if want := (api.Tasks{Total: 2, Done: 2, Cached: 1, Attempts: 3}); status.State != api.Succeeded || status.Tasks != want || status.Counters["n"] != 42 {
		t.Errorf("%+v", status)
	}
	if !reflect.DeepEqual(j, fresh.Get("j")) {
		t.Errorf("stored %+v\nfresh %+v", j, fresh.Get("j"))
	}
}

func TestALaterJournalIsRefused(t *testing.T) {
	if err := job.NewTable().Replay("j", task.Encode(map[string]int{"version": 2})); !errors.Is(err, job.ErrFormat) {
		t.Error(err)
	}
}

func TestALargeStageFitsInMessages(t *testing.T) {
	tasks := make([]job.TaskSpec, 20_000)
	for i := range tasks {
		tasks[i] = job.TaskSpec{Label: strings.Repeat("x", 200), Bytes: int64(i)}
	}
	jobs := job.NewTable()
	records := job.Records(append(story()[:2], job.AddStage(job.StageSpec{}, tasks)...))
	// A crash in the middle leaves batches that the next try must replace.
	for _, record := range append(records[:2:2], job.Records(job.AddStage(job.StageSpec{}, tasks))...) {
		if err := jobs.Replay("j", record); err != nil || len(record) > 900<<10 {
			t.Fatal(err, len(record))
		}
	}
	if s := jobs.Get("j").Stage(0); s.Total() != len(tasks) || s.Spec(19_999).Bytes != 19_999 {
		t.Errorf("%d tasks", s.Total())
	}
}

func TestAnEventOfAnySizeFitsInMessages(t *testing.T) {
	for _, size := range []int{512<<10 - 100, 512 << 10, 1 << 20, 3_000_000} {
		laid := job.Event{Laid: &job.Layout{Identity: strings.Repeat("0123456", size/7)}}
		records := job.Records([]job.Event{laid, {Verdict: &job.Verdict{State: api.Failed}}})
		for crash := range records {
			jobs := job.NewTable()
			for _, record := range slices.Concat(job.Records(story()[:1]), records[:crash], records) {
				if err := jobs.Replay("j", record); err != nil || len(record) > 900<<10 {
					t.Fatal(err, len(record))
				}
			}
			if j := jobs.Get("j"); j.Steps[0].Layout.Identity != laid.Laid.Identity || j.Verdict == nil {
				t.Errorf("%d bytes, after a crash at record %d, come back changed", size, crash)
			}
		}
	}
}
