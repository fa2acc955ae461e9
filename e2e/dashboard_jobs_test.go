package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"example.com/drover/coordinator/api"
)

// dashboardOf serves, and opens the dashboard with the full token.
func dashboardOf(t *testing.T, env ...string) (service, *tab) {
	b := openTab(t)
	s, _ := serve(t, env...)
	return s, b.signIn(s.url, token)
}

func (b *tab) jobIs(state string) {
	b.t.Helper()
	b.holds(fmt.Sprintf(`document.querySelector(".title .pill").textContent === %q`, state))
}

// jobShown returns the id of the job whose page is open, once that is not another's.
func (b *tab) jobShown(other string) string {
	b.t.Helper()
	b.holds(fmt.Sprintf(`document.querySelector(".title code").textContent !== %q`, other))
	return b.eval(`document.querySelector(".title code").textContent`)
}

func TestDashboardFollowsAJob(t *testing.T) {
	t.Parallel()
	s, b := dashboardOf(t)
	s.request("PUT", "/v1/files/in/a.txt", "a\n")

	// It logs whatever is added to a file, until that says why to fail.
	s.write("log", strings.Repeat("an early line\n", 100)+"the first end\n")
	mapper := fmt.Sprintf(`tail -n +1 -f '%s' >&2 & until [ -s '%s' ]; do sleep 0.05; done; kill $!; exit $(cat '%[2]s')`, s.path("log"), s.path("status"))
	id := s.submit("stream", "--mapper", mapper, "--max-attempts", "1", "dfs:///in", "-o", "dfs:///out")
	b.visit("jobs/" + id)
	const atEnd = `[...document.querySelectorAll(".log pre")].every((e) => e.scrollTop > 0 && e.scrollTop + e.clientHeight >= e.scrollHeight - 4)`
	b.shows("Running, live", "the first end", "mapper: ")
	b.holds(atEnd)
	s.shell("echo a later line >> log")
	b.shows("a later line")
	b.holds(atEnd)
	b.shoot("running")

	// The second click comes once the first has had its effect.
	b.press("Cancel")
	b.shows("Resume")
	b.Mouse.MustClick("left")
	b.holds(`document.activeElement.textContent === "Cancel" && !document.querySelector("dialog")`)
	if job := s.status(id); job.State != api.Cancelled || len(job.Earlier) > 0 {
		t.Errorf("after two clicks on Cancel the job is %+v", job)
	}

	other := b.another()
	other.MustNavigate(s.url + "/#/jobs/" + id)
	other.press("Resume")
	b.jobIs("running")
	other.MustClose()

	s.write("status", "7")
	b.jobIs("failed")
	first := s.status(id)
	eventually(t, "the job has been idle for longer than it ran", func() bool { return time.Since(first.Ended) > 1500*time.Millisecond })
	s.write("status", "9")
	b.press("Resume")
	b.shows("Earlier it failed", "status 7", "status 9", "stopped")
	b.jobIs("failed")
	job := s.status(id)
	if len(job.Earlier) != 2 || job.Earlier[1].Error != first.Error || job.Took() > job.Ended.Sub(job.Submitted)-1500*time.Millisecond {
		t.Errorf("the job took %v, and is %+v", job.Took(), job)
	}
	b.holds(fmt.Sprintf(`Math.abs(parseFloat(%s.querySelector("b").textContent.replace(/.* ms/, (ms) => parseFloat(ms) / 1000)) - %f) < 0.1`, find(".figures div", "^Time"), job.Took().Seconds()))
	if status := s.ok("job", "status", id).stdout; !strings.Contains(status, "status 7") || !strings.Contains(status, "status 9") {
		t.Errorf("the command line says:\n%s", status)
	}

	// The cancelled attempt was the first, and is listed last.
	b.shows("Finished")
	b.holds(`[...document.querySelectorAll(".log .pill")].map((e) => e.textContent).join() === "failed,failed,returned"`)
	b.holds(atEnd)
	b.shoot("failed")
	b.press("Remove")
	b.press("Remove")
	b.shows("No jobs yet")
}

func TestDashboardRunsJobsAgain(t *testing.T) {
	t.Parallel()
	s, b := dashboardOf(t)
	for name, text := range map[string]string{"a": "good\n", "b": "good\n", "c": "bad\n"} {
		s.request("PUT", "/v1/files/in/"+name+".txt", text)
	}

	t.Log("a per-file job with too many rejects")
	id := s.submit("each", "--command", `grep "$WANTED" {in} > {out}`, "--env", "WANTED=good", "--ext", "txt", "dfs:///in", "-o", "dfs:///out")
	b.visit("jobs/" + id)
	b.jobIs("partly published")
	b.shows("Published 2 documents to dfs:///out", "rejected 1 document.", "c.txt", "WANTED: \"(masked)\"")
	b.lacks("Resume")
	if status := s.ok("job", "status", id).stdout; !strings.Contains(status, "2 of its documents") {
		t.Errorf("the command line says:\n%s", status)
	}
	b.shoot("partial")
	s.request("PUT", "/v1/files/in/c.txt?overwrite=true", "good now\n")
	b.press("Update")
	id = b.jobShown(id)
	b.jobIs("succeeded")
	same(t, s.request("GET", "/v1/files/out/c.txt", ""), "good now\n")

	t.Log("the same job, edited: the hidden variable keeps its value")
	b.click("a", "Edit and run again")
	b.set("output", "dfs:///edited")
	b.set("command", "echo \"$WANTED\" > {out}\necho ': #' >> {out}")
	b.click("summary", "Settings of the job")
	b.set("priority", "3")
	b.shoot("edit")
	b.press("Start job")
	id = b.jobShown(id)
	b.jobIs("succeeded")
	b.shows("priority: 3")
	same(t, s.request("GET", "/v1/files/edited/a.txt", ""), "good\n: #\n")

	t.Log("every option of every function, and every field of a spec")
	b.visit("new")
	functions, err := s.api.Functions(t.Context())
	must(t, err)
	for _, fn := range functions {
		b.set("function", fn.Name)
		names := []string{"reducers", "split_size", "max_rejects", "encoding", "newline", "allow_empty",
			"name", "priority", "max_attempts", "task_timeout", "no_cache", "no_backups"}
		if fn.Name != "import" && fn.Name != "export" {
			names = append(names, "input", "output", "overwrite", "update", "compress", "max", "until")
		}
		if fn.Ships {
			names = append(names, "files", "archives", "env", "secrets")
		}
		for _, o := range fn.Options {
			names = append(names, o.Name)
		}
		b.holds(fmt.Sprintf(`%q.split(" ").every((name) => document.getElementsByName(name).length)`, strings.Join(names, " ")))
	}

	const has = `["input", "output"].filter((name) => document.getElementsByName(name).length).join() === `
	for name, takes := range map[string]string{"import": "output", "export": "input", "sql": "input,output"} {
		b.set("function", name)
		b.holds(has + `"` + takes + `"`)
	}

	t.Log("a pipeline, made in the form")
	b.set("function", "wordcount")
	b.set("input", "dfs:///in")
	b.press("Add a step")
	b.set("function", "grep")
	b.set("pattern", "now")
	b.press("Add a step")
	b.set("function", "sort")
	b.set("input", "step1\nstep2")
	b.set("output", "dfs:///piped")
	b.shoot("steps")
	b.press("Start job")
	b.jobShown(id)
	b.jobIs("succeeded")
	b.holds(`document.querySelectorAll(".graph path").length === 3 && document.querySelector(".step:last-child title").textContent ===
		"step3: sort, succeeded, reads step1 and step2, writes dfs:///piped"`)
	same(t, s.parts("dfs:///piped"), "good\t3\nnow\t1\nnow\t1\n")
	b.shoot("pipeline")

	t.Log("search and filters, which the address keeps")
	b.click("nav a", "Jobs")
	rows := func(n int) { t.Helper(); b.holds(fmt.Sprint(`document.querySelectorAll("tbody tr").length === `, n)) }
	rows(4)
	b.set("name", "EAC")
	rows(3)
	b.set("state", "failed")
	rows(1)
	b.click("td a", "each")
	b.jobIs("partly published")
	b.eval("history.back()")
	b.holds(`document.querySelector("[name=name]").value === "EAC" && document.querySelector("[name=state]").value === "failed"`)
	rows(1)
	b.set("owner", "nobody")
	b.shows("No job matches")
}

// Whatever is typed into the form must reach the job as it is.
func TestDashboardWritesAnyTextIntoASpec(t *testing.T) {
	t.Parallel()
	s, b := dashboardOf(t)
	s.request("PUT", "/v1/files/in", "a\n")
	texts := []string{"no", "007", "1e3", "a: b", "a #b", "- x", "x:", "'", `"\`, " lead", "trail ", "two\nlines", "end\n", "ends\n\n", "a\n\n  b", "\n a", "a\n\tb", "a \nb", "a\n \nb",
		"a\r\nb", "é\u2028\u0085\u007f\n😀", "{[*&!%@`", "null", "~", "a,b", "dfs:///a*", "a\n---\n...\nb"}
	env := map[string]string{}
	for i, text := range texts {
		env[fmt.Sprintf("V%02d", i)] = text
	}
	step := map[string]any{"name": "s", "function": "stream", "input": []string{"dfs:///in"}, "output": "dfs:///out", "env": env,
		"options": map[string]any{"mapper": fmt.Sprintf("env -0 > '%s'", s.path("env"))}}
	spec := b.MustEval(`async (step) => (await import("/ui/lib/yaml.js")).yaml({steps: [step]})`, step).Str()
	s.request("POST", "/v1/jobs?wait=true", spec)
	got, err := os.ReadFile(s.path("env"))
	must(t, err)
	for name, text := range env {
		if !strings.Contains("\x00"+string(got), "\x00"+name+"="+text+"\x00") {
			t.Errorf("%s is not %q, from:\n%s", name, text, spec)
		}
	}
}
