package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"example.com/drover/infra/testenv"
)

// The queue breaks in the middle of a job, and stays broken unless Drover mends it.
func TestTheQueueMendsItself(t *testing.T) {
	t.Parallel()
	want := cleanOutcome(t)
	const tasks, reports = "DROVER_TASKS", "DROVER_REPORTS"
	for name, fault := range map[string]func(*testing.T, jetstream.JetStream, *relay){
		// As when the reports' consumer was placed on a server that hung.
		"no report is pushed": func(_ *testing.T, _ jetstream.JetStream, r *relay) { r.drops.Store(new("reports")) },
		"the reports' stream is gone": func(t *testing.T, js jetstream.JetStream, _ *relay) {
			must(t, js.DeleteStream(t.Context(), reports))
		},
		"no lane delivers": func(t *testing.T, js jetstream.JetStream, _ *relay) {
			stream, err := js.Stream(t.Context(), tasks)
			must(t, err)
			for lane := range stream.ConsumerNames(t.Context()).Name() {
				_, err := stream.PauseConsumer(t.Context(), lane, time.Now().Add(time.Hour))
				must(t, err)
			}
		},
		"the lanes' stream is gone": func(t *testing.T, js jetstream.JetStream, _ *relay) {
			must(t, js.DeleteStream(t.Context(), tasks))
		},
		"the lanes' stream stores nothing": func(t *testing.T, js jetstream.JetStream, _ *relay) {
			limitMessages(t, js, tasks, 1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := testenv.NATS(t)
			r := newRelay(t).open(t, server)
			c := startOn(t, r.url)
			c.startWorker("h1", "DROVER_NATS_URL="+server.URL)
			c.startWorker("h2", "DROVER_NATS_URL="+server.URL)
			c.write("in", stagedInput())
			c.ok("fs", "put", "in", "dfs:///in")
			job := newStagedJob(c.user, "dfs:///in", eachWord)
			client := job.begin("-o", "dfs:///out", "--no-backups")
			job.await("map", 2)
			fault(t, dialJetStream(t, server.URL), r)
			job.open("map", "reduce")
			want.check(c.user, succeeded(t, client.wait()), "dfs:///out")
		})
	}
}

func TestAJobSaysThatItsLaneDeliversNothing(t *testing.T) {
	t.Parallel()
	server := testenv.NATS(t)
	r := newRelay(t).open(t, server)
	r.drops.Store(new("drover.tasks."))
	c := startOn(t, server.URL)
	c.startWorker("h1", "DROVER_NATS_URL="+r.url)
	c.request("PUT", "/v1/files/in", "a\n")
	id := c.submit("linecount", "dfs:///in", "-o", "dfs:///out")
	const cause = "the lane of h1 delivers no tasks"
	eventually(t, "the job says so", func() bool { return strings.Contains(c.status(id).Waiting, cause) })
	eventually(t, "drover cluster says so", func() bool { return strings.Contains(c.ok("cluster").stdout, cause) })

	// Its input is on h1, and yet the job goes to a lane that works.
	c.startWorker("h2")
	c.ok("job", "wait", id)
}

func TestAJobSaysThatAWorkerCannotStoreItsReport(t *testing.T) {
	t.Parallel()
	server := testenv.NATS(t)
	c := startOn(t, server.URL)
	c.startWorker("h1", "DROVER_WORKER_ID=w")
	c.awaitWorkers(1)
	js := dialJetStream(t, server.URL)
	limitMessages(t, js, "DROVER_REPORTS", 1)
	id := c.gatedJob()
	c.write("open", "")
	eventually(t, "the job says so", func() bool {
		return strings.Contains(c.status(id).Waiting, "for the queue: worker w: JetStream refuses")
	})
	limitMessages(t, js, "DROVER_REPORTS", -1)
	c.ok("job", "wait", id)
}

// limitMessages sets the size of the largest message that a stream takes.
func limitMessages(t *testing.T, js jetstream.JetStream, name string, size int32) {
	stream, err := js.Stream(t.Context(), name)
	must(t, err)
	config := stream.CachedInfo().Config
	config.MaxMsgSize = size
	_, err = js.UpdateStream(t.Context(), config)
	must(t, err)
}
