package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/dashboard"
	"example.com/drover/coordinator/server"
	"example.com/drover/infra/testenv"
)

// markup is users' text that must never become part of a page.
const markup = `<img src=x onerror=alert(1)>`

func TestDashboard(t *testing.T) {
	t.Parallel()
	b, u, addr := openTab(t), newUser(t), testenv.Addr(t)
	serving := u.start("serve", "--listen", addr, "--read-token", "reads", "--log-level", "debug")
	var link []string
	eventually(t, "serve prints a link", func() bool {
		link = regexp.MustCompile(`(http://\S+)/#token=(\S+)\n`).FindStringSubmatch(serving.stdout.String())
		return link != nil
	})
	url, secret := link[1], link[2]
	u = u.with("DROVER_URL=" + url)

	b.MustNavigate(url + "/#token=wrong")
	b.shows("not this service's token")
	b.shoot("sign-in")
	b.MustNavigate(dashboard.Link(url, secret))
	b.shows("No jobs yet")
	if address := b.eval("location.href"); address != url+"/" {
		t.Errorf("after signing in the address is %s", address)
	}

	uploadAndRun(b, u)
	inspectTrouble(b, u)

	b.click("nav a", "Cluster")
	b.shows("Backlog", "active", "Stores up\n1 of 1")
	b.shoot("cluster")
	b.click("nav a", "Jobs")
	b.shows(markup, "succeeded", "cancelled")
	b.shoot("jobs")

	anotherSiteGetsNothing(b, u, url)
	b.MustNavigate(url + "/")
	b.shows("succeeded")
	b.click("button", "Sign out")
	b.shows("give the service's token")
	b.MustElement("input").MustInput("reads")
	b.click("button", "Sign in")
	b.shows("read-only", "succeeded")
	if strings.Contains(b.eval("document.body.innerText"), "New job") {
		t.Error("a reader is offered a new job")
	}
	if strings.Contains(serving.stderr.String(), secret) {
		t.Error("the token is in the server's log")
	}
}

// uploadAndRun goes from a file on disk to a downloaded result, by the forms alone.
func uploadAndRun(b *tab, u *user) {
	name := markup + " 100%?#.html"
	u.write(name, "<b>keep</b>\ndrop\n")
	b.click("nav a", "Files")
	b.set("folder", "/my books")
	b.MustElement("[type=file]").MustSetFiles(u.path(name))
	b.shows("Uploaded 1 of 1 file", name)
	b.shoot("files")
	b.click("td a", "html")
	b.shows("Replicas, by host and rack", "17 bytes")
	b.shoot("file")

	b.click("a", "Run a job on this")
	b.set("function", "grep")
	b.set("output", "dfs:///kept")
	b.click("button", "Start job")
	b.shows("options.pattern")
	b.set("pattern", "keep")
	b.shoot("new")
	b.click("button", "Start job")
	b.shows("succeeded", "100%", "input_lines", "Attempts by worker")

	b.click("a", "dfs:///kept")
	b.click("td a", "part-")
	_, content := b.download("Download")
	same(b.t, content, "<b>keep</b>\n")
	b.press("Dismiss")
}

// inspectTrouble looks at a job with a retry and a reject, and cancels a live one.
func inspectTrouble(b *tab, u *user) {
	mapper := fmt.Sprintf("echo '%s' >&2; mkdir '%s' && exit 7; cat", markup, u.path("once"))
	job := u.job("run", "stream", "--name", markup, "--mapper", mapper, "dfs:///my books", "-o", "dfs:///retried")
	b.visit("jobs/" + job.ID)
	b.shows("failed or lost (1)", "status 7", "Finished")
	if title, log, images := b.eval("document.querySelector('h1').innerText"), b.eval("document.querySelector('pre').innerText"),
		b.eval("document.querySelectorAll('main img').length"); title != markup || !strings.Contains(log, markup) || images != "0" {
		b.t.Errorf("the title is %q and the log %q, with %s images", title, log, images)
	}
	b.shoot("retried")

	u.write("sales.csv", "colour,n\nred,1\nblue,"+markup+"\n")
	u.ok("fs", "put", "sales.csv", "dfs:///sales.csv")
	job = u.job("run", "aggregate", "--by", "colour", "--sum", "n", "--max-rejects", "1", "dfs:///sales.csv", "-o", "dfs:///sums")
	b.visit("jobs/" + job.ID)
	b.shows("blue," + markup)
	b.shoot("rejects")

	job = u.job("submit", "stream", "--mapper", "sleep 600", "dfs:///sales.csv", "-o", "dfs:///never")
	b.visit("jobs/" + job.ID)
	b.shows("1 running")
	b.click("button", "Cancel")
	b.shows("cancelled", "Resume")
}

// anotherSiteGetsNothing opens a page on another port, to which the browser does send the cookie.
func anotherSiteGetsNothing(b *tab, u *user, url string) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer other.Close()
	b.MustNavigate(other.URL).MustWaitLoad()
	spec := `{"function": "sort", "input": ["dfs:///sales.csv"], "output": "dfs:///forged"}`
	before := u.ok("job", "ls", "--json").stdout
	outcome := b.eval(fmt.Sprintf(`fetch("%s/v1/jobs", {method: "POST", mode: "no-cors", credentials: "include", body: %q}).catch(() => {}).then(() =>
		fetch("%[1]s/v1/jobs", {credentials: "include"})).then(() => "read", () => "refused")`, url, spec))
	if after := u.ok("job", "ls", "--json").stdout; outcome != "refused" || after != before {
		b.t.Errorf("another site's request was %s, and the jobs are now %s", outcome, after)
	}
}

// A hugeJob is a service with one made-up job of 100,000 tasks on 64 slots.
type hugeJob struct {
	api.Service
	job      api.Job
	attempts []api.Attempt
}

func newHugeJob() *hugeJob {
	const tasks = 100_000
	h := &hugeJob{job: api.Job{ID: "huge", State: api.Succeeded, Submitted: time.Now().Add(-time.Hour), Stages: []api.Stage{{Name: "map", Total: tasks, Done: tasks}}}}
	h.job.Ended = h.job.Submitted.Add(30 * time.Minute)
	var free [64]time.Duration
	for task := range tasks {
		slot, took := task%len(free), time.Duration(900+task%199)*time.Millisecond
		if task%25_000 == 777 {
			took = time.Minute
		}
		started := h.job.Submitted.Add(free[slot])
		free[slot] += took
		h.attempts = append(h.attempts, api.Attempt{
			Task: task, Worker: fmt.Sprint("w", slot/4), Host: fmt.Sprint("h", slot/4), Outcome: "succeeded", Started: started, Ended: started.Add(took),
		})
	}
	return h
}

func (h *hugeJob) Job(context.Context, string) (api.Job, error) { return h.job, nil }

func (h *hugeJob) Logs(context.Context, string, api.Page) (api.List[api.Log], error) {
	return api.List[api.Log]{}, nil
}

func (h *hugeJob) Attempts(_ context.Context, _ string, page api.Page) (list api.List[api.Attempt], err error) {
	from, _ := strconv.Atoi(page.After)
	to := min(from+page.Limit, len(h.attempts))
	if list.Items = h.attempts[from:to]; to < len(h.attempts) {
		list.Next = strconv.Itoa(to)
	}
	return list, nil
}

func (h *hugeJob) Cluster(context.Context) (api.Cluster, error) {
	return api.Cluster{Queue: api.Queue{Trouble: "lane h1 delivers nothing"}}, nil
}

func TestDashboardWithAHugeJob(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	srv := httptest.NewServer(server.New(server.Config{Service: newHugeJob(), Token: token}))
	defer srv.Close()
	b.MustNavigate(srv.URL + "/#/jobs/huge").MustElement("input").MustInput(token)
	b.click("button", "Sign in")
	b.shows("straggler (4)")
	if label := b.eval("document.querySelector('canvas').ariaLabel"); label != "100000 attempts on 16 workers" {
		t.Errorf("the timeline has %s", label)
	}
	if n, _ := strconv.Atoi(b.eval("document.querySelectorAll('*').length")); n == 0 || n > 500 {
		t.Errorf("the page has %d elements", n)
	}
	b.shoot("huge")

	box := b.MustElement("canvas").MustShape().Box()
	b.Mouse.MustMoveTo(box.X+400, box.Y+32).MustDown("left").MustMoveTo(box.X+430, box.Y+32).MustUp("left").MustMoveTo(box.X+600, box.Y+32)
	b.shows("Show all", "map, task ", "w0 on h0")
	b.shoot("zoomed")

	b.click("a", "Cluster")
	b.shows("lane h1 delivers nothing")
}

func TestDashboardSignsInAndOut(t *testing.T) {
	t.Parallel()
	const odd = "a+b/c=&d%41 é"
	s, _ := serve(t, "DROVER_READ_TOKEN="+odd)
	s.request("PUT", "/v1/files/"+private, "a")
	b := openTab(t)
	for _, link := range []string{dashboard.Link(s.url, odd), s.url + "/#token=" + strings.ReplaceAll(strings.ReplaceAll(odd, "%", "%25"), " ", "%20")} {
		b.MustNavigate(link)
		b.shows("read-only")
		b.visit("files")
		b.shows(private)

		other := b.another()
		other.MustNavigate(s.url)
		other.shows("read-only")
		other.press("Sign out")
		b.shows("give the service's token")
		b.lacks(private)
		other.MustClose()
	}
}

func TestDashboardOffersOnlyWhatATokenMayDo(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	s, _ := serve(t, "DROVER_READ_TOKEN=only-reads")
	ann := s.team("ann", "--read", "dfs:///shared", "--read", "table://seen")
	s.request("PUT", "/v1/files/theirs/a.txt", "a\n")
	s.request("PUT", "/v1/files/shared/a.txt", "a\n")
	s.request("PUT", "/v1/tables/seen", "")
	s.request("PUT", "/v1/tables/seen/rows/r", `{"columns": {"c": "value"}}`)
	s.request("POST", "/v1/functions/nightly", `{"function": "copy", "input": "dfs:///shared", "output": "dfs:///x", "trigger": {"schedule": "0 0 29 2 *"}}`)
	ann.gets(201, "PUT", "/v1/files/teams/ann/a.txt", "a\n")
	failed := decodeJSON[api.Job](t, s.request("POST", "/v1/jobs?wait=true",
		`{"name": "linecount", "function": "stream", "options": {"mapper": "false"}, "input": "dfs:///theirs", "output": "dfs:///y", "max_attempts": 1}`))
	ann.ok("run", "wordcount", "dfs:///teams/ann", "-o", "-")
	const changes = "Upload|New folder|Rename|Remove|Delete|Edit|Write a row|Drop|Compact|New table|Deploy a|Deploy\n|Paused|Resume|Tokens|Empty"
	look := func(more string, pages ...string) {
		t.Helper()
		for _, page := range pages {
			address, awaited, _ := strings.Cut(page, " ")
			b.visit(address)
			b.shows(awaited)
			b.lacks(changes + "|" + more)
		}
	}
	shared := []string{"files/shared a.txt", "files/shared/a.txt 2 bytes", "tables seen", "tables/seen value", "functions nightly", "functions/nightly Next tick", "tokens may not use"}

	b.signIn(s.url, ann.key)
	look("theirs|Cluster", append(shared, "files teams", "cluster may not use")...)
	look("linecount", "jobs wordcount")
	b.visit("files/teams/ann")
	b.shows("Upload to", "Rename")
	b.visit("new")
	b.holds(`[...document.querySelector("[name=function]").options].map((o) => o.value).filter((name) => /^(sort|stream|each|nightly)$/.test(name)).join() === "sort,nightly"`)
	b.visit("sql")
	b.set("query", "SELECT 6 * 7 AS answer")
	b.press("Run")
	b.shows("42", "1 row")

	s.ok("token", "revoke", "ann")
	b.shows("give the service's token")

	b.signIn(s.url, "only-reads")
	look("\nSQL\n|New job|Run a job|Query|Run\n", append(shared, "jobs/"+failed.ID+" status 1", "trash The trash is empty", "sql may not use", "new may not use")...)
}
