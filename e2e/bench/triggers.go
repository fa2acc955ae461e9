package main

import (
	"fmt"
	"net/http"
	"path"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/client"
	"example.com/drover/infra/testenv"
)

var triggerGroup = group{name: "triggers", title: "Triggers", cases: []benchCase{
	{"upload", uploadToTask},
	{"upload-million", uploadBesideMillion},
	{"idle", idleTriggers},
}}

// watch deploys a function that counts the lines of what a trigger gives it.
func (u user) watch(name string, t api.Trigger) {
	d := api.Definition{Trigger: &t}
	d.Function, d.Output = "linecount", "dfs:///out/${run}"
	try(u.api.Deploy(u.b.ctx, name, d, ""))
}

// reaction has someone upload files to a folder one by one, and gives the median time from the answer to the first task of its run.
func (u user) reaction(label, folder string, uploader user) {
	b := u.b
	name := path.Base(folder)
	u.watch(name, api.Trigger{Upload: "dfs://" + folder + "/file-*"})
	var waits []time.Duration
	for i := range 9 {
		b.must(uploader.api.Call(b.ctx, client.Request{Method: http.MethodPut, Path: fmt.Sprintf("/v1/files%s/file-%d.txt", folder, i), Body: []byte("a\n")}, nil))
		uploaded := time.Now()
		time.Sleep(300 * time.Millisecond) // asking would compete with the run
		var runs []api.Run
		b.eventually("the run has ended", func() bool {
			runs = try(u.api.Function(b.ctx, name)).Runs
			return len(runs) > i && runs[0].State.Ended()
		})
		job := try(u.api.Job(b.ctx, runs[0].Job))
		if job.State != api.Succeeded || job.Counters["input_files"] != 1 {
			b.Fatalf("the run has read %d files, and is %s: %s", job.Counters["input_files"], job.State, job.Error)
		}
		b.Logf("submitted after %s, started after %s", seconds(job.Submitted.Sub(uploaded)), seconds(job.Started.Sub(uploaded)))
		waits = append(waits, job.Started.Sub(uploaded))
	}
	b.figure("from an upload's end to its first task, "+label, seconds(median(waits)), "< 200 ms", median(waits) < 200*time.Millisecond)
}

func uploadToTask(b *bench) {
	u := b.serve()
	u.reaction("`serve`", "/inbox", u)
	c := b.cluster(shape{})
	c.reaction("a cluster", "/inbox", c.user)
	standby, _ := b.listenFor("/healthz", "coordinator", c.settings)
	c.reaction("a cluster whose standby takes the upload", "/other", standby)
}

func uploadBesideMillion(b *bench) {
	u, n := b.serve(), b.number(1_000_000)
	dir, _ := b.smallFiles(n, 100)
	u.run("fs", "put", dir, "dfs:///inbox")
	u.reaction("`serve`, beside "+count(n)+" older files", "/inbox", u)
}

func idleTriggers(b *bench) {
	n := b.number(1000)
	measure := func(label string, u user, processes ...*testenv.Process) {
		used := func() (total time.Duration) {
			for _, p := range processes {
				total += b.processorTime(p)
			}
			return total
		}
		share := func() float64 {
			const settle, period = 3 * time.Second, 15 * time.Second
			time.Sleep(settle)
			before := used()
			time.Sleep(period)
			return 100 * float64(used()-before) / float64(period)
		}
		without := share()
		u.run("fs", "mkdir", "/inbox")
		for i := range n { // half wait for files, and half for a tick
			t := api.Trigger{Upload: fmt.Sprintf("dfs:///inbox/%d/**", i)}
			if i%2 == 1 {
				t.Schedule = "0 2 * * *"
			}
			u.watch(fmt.Sprint("f", i), t)
		}
		with := share()
		b.figure(fmt.Sprintf("%s idle triggers: share of a core that they add to %s, which takes %.1f%%", count(n), label, without),
			fmt.Sprintf("%.1f%%", max(with-without, 0)), "< 1%", with-without < 1)
	}
	u, p := b.listen("serve", nil)
	measure("`serve`", u, p)
	u.reaction("`serve`, beside "+count(n)+" idle triggers", "/busy", u)
	c := b.cluster(shape{hosts: 1, noWorkers: true})
	measure("a coordinator and NATS", c.user, c.coordinator, c.nats.Process)
}
