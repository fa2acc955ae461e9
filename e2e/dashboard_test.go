package e2e

import (
	"context"
	"fmt"
	"iter"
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
	if complaints := b.complaints.String(); complaints != "" {
		t.Errorf("the browser complained:\n%s", complaints)
	}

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
	b.MustElement("[name=folder]").MustSelectAllText().MustInput("/my books")
	b.MustElement("[type=file]").MustSetFiles(u.path(name))
	b.shows("dfs:///my books", name)
	b.shoot("files")
	b.click("td a", "html")
	b.shows("Replicas, by host and rack", "17 bytes")
	b.shoot("file")

	b.click("a", "Run a job on this")
	b.MustElement("[name=function]").MustSelect("grep")
	b.MustElement("[name=output]").MustInput("dfs:///kept")
	b.click("button", "Start job")
	b.shows("options.pattern")
	b.MustElement("[name=pattern]").MustInput("keep")
	b.shoot("new")
	b.click("button", "Start job")
	b.shows("succeeded", "100%", "input_lines", "Attempts by worker")

	b.click("a", "dfs:///kept")
	b.click("td a", "part-")
	downloaded := b.Browser().MustWaitDownload()
	b.click("button", "Download")
	same(b.t, string(downloaded()), "<b>keep</b>\n")
}

// inspectTrouble looks at a job with a retry and a reject, and cancels a live one.
func inspectTrouble(b *tab, u *user) {
	mapper := fmt.Sprintf("echo '%s' >&2; mkdir '%s' && exit 7; cat", markup, u.path("once"))
	job := u.job("run", "stream", "--name", markup, "--mapper", mapper, "dfs:///my books", "-o", "dfs:///retried")
	b.eval("location.hash = '#/jobs/" + job.ID + "'")
	b.shows("failed or lost (1)", "status 7")
	if title, log, images := b.eval("document.querySelector('h1').innerText"), b.eval("document.querySelector('pre').innerText"),
		b.eval("document.querySelectorAll('main img').length"); title != markup || !strings.Contains(log, markup) || images != "0" {
		b.t.Errorf("the title is %q and the log %q, with %s images", title, log, images)
	}
	b.shoot("retried")

	u.write("sales.csv", "colour,n\nred,1\nblue,"+markup+"\n")
	u.ok("fs", "put", "sales.csv", "dfs:///sales.csv")
	job = u.job("run", "aggregate", "--by", "colour", "--sum", "n", "--max-rejects", "1", "dfs:///sales.csv", "-o", "dfs:///sums")
	b.eval("location.hash = '#/jobs/" + job.ID + "'")
	b.shows("blue," + markup)
	b.shoot("rejects")

	job = u.job("submit", "stream", "--mapper", "sleep 600", "dfs:///sales.csv", "-o", "dfs:///never")
	b.eval("location.hash = '#/jobs/" + job.ID + "'")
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

func (h *hugeJob) Watch(context.Context, string) iter.Seq2[api.Job, error] {
	return func(yield func(api.Job, error) bool) { yield(h.job, nil) }
}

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

func TestDashboardOfATeam(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	s, _ := serve(t)
	ann := s.team("ann")
	s.request("PUT", "/v1/files/theirs/a.txt", "a\n")
	ann.gets(201, "PUT", "/v1/files/teams/ann/a.txt", "a\n")
	s.ok("run", "linecount", "dfs:///theirs", "-o", "-")
	ann.ok("run", "wordcount", "dfs:///teams/ann", "-o", "-")

	b.MustNavigate(dashboard.Link(s.url, ann.key))
	b.shows("wordcount", "succeeded")
	shown := b.eval("document.body.innerText")
	b.click("nav a", "Files")
	b.shows("teams")
	if shown += b.eval("document.body.innerText"); regexp.MustCompile("linecount|theirs|Cluster").MatchString(shown) || b.complaints.String() != "" {
		t.Errorf("ann is shown:\n%s\n%s", shown, b.complaints.String())
	}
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
