// Command client uses the server at DROVER_URL through the Go client.
//
//	client tour         runs jobs, and prints what does not vary between runs
//	client records ID   prints all that is known of a job
//	client keyed        submits one job, always with the same idempotency key
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/client"
)

var (
	ctx = context.Background()
	c   = must(client.New(client.Config{URL: os.Getenv("DROVER_URL"), Token: os.Getenv("DROVER_TOKEN"), Patience: time.Minute}))

	service api.Service = c
)

func main() {
	defer c.Close()
	switch os.Args[1] {
	case "tour":
		files()
		jobs()
		failures()
		cluster()
	case "records":
		id := os.Args[2]
		show(must(c.Job(ctx, id)))
		for _, attempt := range all(id, c.Attempts) {
			show(attempt)
		}
		for _, entry := range all(id, c.Logs) {
			show(entry)
		}
		for _, reject := range all(id, c.Rejects) {
			show(reject)
		}
	case "keyed":
		spec := api.Spec{Step: api.Step{Name: "keyed", Function: "linecount", Input: []string{"dfs:///text"}, Output: "dfs:///out/keyed"}}
		fmt.Println(must(api.Wait(ctx, c, must(c.Submit(ctx, spec, "once")).ID)).ID)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func show(v any) { fmt.Printf("%s\n", must(json.Marshal(v))) }

// all follows a list through its pages.
func all[T any](id string, list func(context.Context, string, api.Page) (api.List[T], error)) (items []T) {
	for page := (api.Page{Limit: 2}); ; {
		l := must(list(ctx, id, page))
		if items, page.After = append(items, l.Items...), l.Next; l.Next == "" {
			return items
		}
	}
}

func put(path, text string) error {
	return c.Call(ctx, client.Request{Method: http.MethodPut, Path: "/v1/files" + path, Body: []byte(text)}, nil)
}

func get(path string, header http.Header) string {
	resp := must(c.Do(ctx, client.Request{Path: path, Header: header}))
	defer resp.Body.Close()
	return string(must(io.ReadAll(resp.Body)))
}

func refused(what string, err error) {
	status, refusal := new(client.StatusError), new(api.Error)
	errors.As(err, &status)
	errors.As(err, &refusal)
	fmt.Printf("%s: status %d, kind %q, field %q\n", what, status.Status, api.KindOf(err), refusal.Field)
}

func list(path string) {
	var l api.List[struct {
		Path string
		Size int64
	}]
	must(0, c.Call(ctx, client.Request{Path: "/v1/list" + path}, &l))
	fmt.Println("list:", l.Items)
}

func files() {
	must(0, put("/in/a b.txt", "pear\napple\nfig\n"))
	must(0, put("/in/b.txt", "plum\napple\n"))
	must(0, put("/sales.csv", "fruit,n\napple,2\nfig,x\napple,5\n"))
	must(0, put("/old/x", "x"))
	refused("another file", put("/in/b.txt", "other\n"))
	fmt.Printf("range: %q\n", get("/v1/files/in/a b.txt", http.Header{"Range": {"bytes=5-9"}}))
	list("/in")
	must(0, c.Call(ctx, client.Request{Method: http.MethodDelete, Path: "/v1/files/old", Query: url.Values{"recursive": {"true"}}}, nil))
	refused("removed", c.Call(ctx, client.Request{Path: "/v1/stat/old/x"}, nil))
}

func run(spec api.Spec) api.Job {
	job := must(api.Wait(ctx, service, must(service.Submit(ctx, spec, "")).ID))
	fmt.Printf("%s: %s, outputs %q, %d rejects, %d lines\n", job.Name, job.State, job.Outputs, job.Rejects, job.Counters["input_lines"])
	return job
}

func jobs() {
	sort := api.Spec{Step: api.Step{Function: "sort", Input: []string{"dfs:///in"}, Output: "dfs:///sorted"}}
	job := run(sort)
	fmt.Printf("%q\n", get("/v1/files/sorted/part-r-00000", nil))
	fmt.Println("whole:", job.Progress, job.Tasks.Done == job.Tasks.Total, !job.Started.Before(job.Submitted), !job.Ended.Before(job.Started))
	list("/sorted")
	_, err := c.Submit(ctx, sort, "")
	refused("the output exists", err)
	_, err = c.Resume(ctx, job.ID)
	refused("resume a success", err)

	sort.Output = "dfs:///again"
	first := must(c.Submit(ctx, sort, "key"))
	fmt.Println("one key, one job:", must(c.Submit(ctx, sort, "key")).ID == first.ID)
	for status, err := range c.Watch(ctx, first.ID) {
		job = must(status, err)
	}
	fmt.Println("watched until it had", job.State, job.State.Ended())

	run(api.Spec{Step: api.Step{Name: "fruit"}, Priority: 1, TaskTimeout: "5m", NoCache: true, NoBackups: true, Steps: []api.Step{
		{Name: "counts", Function: "wordcount", Input: []string{"dfs:///in/*.txt"}, SplitSize: api.Size(1 << 20)},
		{Name: "marked", Function: "stream", Input: []string{"counts"}, Output: "dfs:///marked", Reducers: 1,
			Options: map[string]any{"mapper": `sed "s/^/$MARK/"`, "reducer": "cat"},
			Env:     map[string]string{"MARK": "+"}, Repeat: &api.Repeat{Max: 2}},
	}})
	fmt.Printf("%q\n", get("/v1/files/marked/part-r-00000", nil))

	job = run(api.Spec{Step: api.Step{Function: "aggregate", Input: []string{"dfs:///sales.csv"}, Output: "dfs:///sums",
		Options: map[string]any{"by": []string{"fruit"}, "sum": []string{"n"}}, Reducers: 1, MaxRejects: 1}})
	fmt.Printf("%q\n", get("/v1/files/sums/part-r-00000", nil))
	for _, line := range all(job.ID, c.Rejects) {
		var r struct {
			File, Record string
			Line         int
		}
		must(0, json.Unmarshal(line, &r))
		fmt.Printf("reject: %+v\n", r)
	}

	var posted api.Job
	must(0, c.Call(ctx, client.Request{Method: http.MethodPost, Path: "/v1/jobs", Query: url.Values{"wait": {"true"}},
		Body: []byte("function: linecount\ninput: dfs:///in\noutput: dfs:///lines\n")}, &posted))
	fmt.Printf("from YAML: %s %q\n", posted.State, get("/v1/files/lines/part-r-00000", nil))
}

func failures() {
	stream := func(name, mapper string) api.Spec {
		return api.Spec{MaxAttempts: 2, Step: api.Step{Name: name, Function: "stream", Input: []string{"dfs:///in/b.txt"},
			Output: "dfs:///" + name, Options: map[string]any{"mapper": "cat", "reducer": mapper}}}
	}
	job := run(stream("broken", "echo no luck >&2; exit 7"))
	for _, a := range all(job.ID, c.Attempts) {
		fmt.Println("attempt:", a.Outcome, a.Worker != "", a.Error != "")
	}
	for _, l := range all(job.ID, c.Logs) {
		fmt.Printf("log: %s %q\n", l.Outcome, l.Text)
	}
	fmt.Println("resumed:", must(api.Wait(ctx, c, must(c.Resume(ctx, job.ID)).ID)).State == api.Failed)

	job = must(c.Submit(ctx, stream("slow", "sleep 600"), ""))
	must(c.Cancel(ctx, job.ID))
	fmt.Println("cancelled:", must(api.Wait(ctx, c, job.ID)).State == api.Cancelled)

	_, err := c.Job(ctx, "none")
	refused("no such job", err)
	_, err = c.Submit(ctx, api.Spec{Step: api.Step{Function: "sort", Input: []string{"dfs:///in"}, Output: "dfs:///never", Compress: "rar"}}, "")
	refused("a wrong field", err)
	stranger := must(client.New(client.Config{URL: os.Getenv("DROVER_URL"), Token: "wrong"}))
	_, err = stranger.Jobs(ctx, api.Page{})
	refused("a wrong token", err)
}

func cluster() {
	for _, job := range all("", func(ctx context.Context, _ string, page api.Page) (api.List[api.Job], error) {
		return c.Jobs(ctx, page)
	}) {
		fmt.Println("listed:", job.Name, job.State)
	}
	state := must(c.Cluster(ctx))
	fmt.Println("cluster:", len(state.Stores), state.Stores[0].Alive, len(state.Workers), state.Workers[0].Slots, state.Queue.Jobs)
}
