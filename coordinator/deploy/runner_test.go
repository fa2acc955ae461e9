package deploy

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/builtin"
	"example.com/drover/infra/testenv/places"
)

// A rig has a real namespace, an injected clock, and jobs that end when they are told to.
// The test takes its keepers' steps for them, so nothing depends on real time.
type rig struct {
	*Runner
	*places.Place
	t     *testing.T
	now   time.Time
	ids   int
	jobs  []api.Job
	read  map[string][]string // by job, the content of its files
	dates []string
	fault func() error // of a submission, before and after it takes effect
}

func newRig(t *testing.T, now string) *rig {
	g := &rig{Place: places.New(t, files.DFS, 1), t: t, read: map[string][]string{}, fault: func() error { return nil }}
	g.now, _ = time.Parse(time.RFC3339, now)
	g.Runner = &Runner{
		Catalog: NewCatalog(Config{
			Access: g.Access, Builtins: builtin.All(), Flags: func() []string { return nil }, Jobs: g.list,
			AllowSecrets: func(context.Context, []string) error { return nil },
			NewID:        func() string { g.ids++; return fmt.Sprint("job", g.ids) }, Now: func() time.Time { return g.now },
		}),
		Start: g.start, Job: g.job, Log: slog.New(slog.DiscardHandler),
		Caller: func(context.Context, string) (*access.Caller, error) { return access.TheAdmin, nil },
	}
	return g
}

func (g *rig) deploy(text string) {
	g.t.Helper()
	d, err := spec.ParseDefinition(g.Builtins, []byte(text))
	g.Must(err)
	_, err = g.Deploy(g.t.Context(), "f", d, "")
	g.Must(err)
}

func (g *rig) pause(paused bool) {
	_, err := g.Pause(g.t.Context(), "f", paused)
	g.Must(err)
}

func (g *rig) start(ctx context.Context, e *spec.Expander, s api.Spec, _ string) (api.Job, error) {
	if err := g.fault(); err != nil {
		return api.Job{}, err
	} else if job, err := g.job(ctx, e.Job); err == nil { // as its key has it
		return job, nil
	}
	g.jobs = append(g.jobs, api.Job{ID: e.Job, Function: "f", Trigger: e.Trigger, State: api.Running, Submitted: g.now})
	g.dates = append(g.dates, fmt.Sprint(s.Options["date"], g.now.UTC().Format(" at 02 15:04")))
	if s.Arrivals != "" {
		arrived := *g.Place
		arrived.Root.Path = spec.ArrivalsOf(e.Job)
		g.read[e.Job] = append(g.read[e.Job], slices.Sorted(maps.Values(arrived.Read("")))...)
	}
	return api.Job{}, g.fault()
}

func (g *rig) job(_ context.Context, id string) (api.Job, error) {
	if i := slices.IndexFunc(g.jobs, func(j api.Job) bool { return j.ID == id }); i >= 0 {
		return g.jobs[i], nil
	}
	return api.Job{}, api.Errorf(api.NotFound, "", "no job")
}

func (g *rig) list(_ context.Context, _ string, since time.Time, _ int) ([]api.Job, error) {
	return slices.DeleteFunc(slices.Clone(g.jobs), func(j api.Job) bool { return j.State.Ended() && j.Ended.Before(since) }), nil
}

// finish lets every job succeed.
func (g *rig) finish() {
	for i := range g.jobs {
		if j := &g.jobs[i]; !j.State.Ended() {
			j.State, j.Ended = api.Succeeded, g.now
			g.Must(g.Namespace.Commit(g.t.Context(), "", discard(spec.RunFolder(j.ID))))
		}
	}
}

// leader returns the keeper of a new term.
func (g *rig) leader() *keeper { return &keeper{Runner: g.Runner, name: "f"} }

// settle takes steps until the keeper would sleep, and returns until when.
func (g *rig) settle(k *keeper) time.Time {
	for range 1000 {
		r, err := g.shelf.Get(g.t.Context(), "f")
		g.Must(err)
		until, err := k.step(g.t.Context(), r)
		if g.Must(err); until.IsZero() || until.After(g.now) {
			return until
		}
	}
	panic("the keeper never rests")
}

// pass lets some time go by, in which runs end at once.
func (g *rig) pass(k *keeper, d time.Duration) {
	for end := g.now.Add(d); ; {
		until := g.settle(k)
		if slices.ContainsFunc(g.jobs, func(j api.Job) bool { return !j.State.Ended() }) {
			g.finish()
		} else if g.now = sooner(until, end); !g.now.Equal(until) {
			return
		}
	}
}

func (g *rig) fired(want ...string) {
	g.t.Helper()
	if !slices.Equal(g.dates, want) {
		g.t.Errorf("fired for %q, want %q", g.dates, want)
	}
	g.dates = nil
}

const (
	day     = 24 * time.Hour
	nightly = "{function: sql, options: {query: SELECT 1}, output: 'dfs:///o/${run}', trigger: {schedule: '30 2 * * *', zone: Europe/Paris}}"
	inbox   = "{function: copy, output: 'dfs:///o/${run}', trigger: {upload: 'dfs:///place/in'}}"
)

func TestAScheduleAcrossBothClockChanges(t *testing.T) {
	g := newRig(t, "2030-03-29T12:00:00Z")
	g.deploy(nightly)
	g.pass(g.leader(), 3*day)
	g.fired("2030-03-30 at 30 01:30", "2030-03-31 at 31 01:00", "2030-04-01 at 01 00:30")

	g.now = time.Date(2030, 10, 25, 12, 0, 0, 0, time.UTC) // no server has been up
	g.pass(g.leader(), day+13*time.Hour)
	g.pass(g.leader(), 2*day) // a takeover in the hour that comes twice
	g.fired("2030-10-25 at 25 12:00", "2030-10-26 at 26 00:30", "2030-10-27 at 27 00:30", "2030-10-28 at 28 01:30")
}

func TestRunsOfAScheduleDoNotOverlap(t *testing.T) {
	g := newRig(t, "2030-01-01T12:00:00Z")
	g.deploy(nightly)
	k := g.leader()
	for range 4 {
		g.now = g.now.Add(day)
		g.settle(k)
	}
	g.fired("2030-01-02 at 02 12:00")
	g.pass(k, time.Hour)
	g.fired("2030-01-05 at 05 12:00")

	g.jobs[0].State = api.Running // it is resumed
	g.now = g.now.Add(day)
	g.settle(k)
	g.fired()
	g.finish()
	g.pause(true)
	g.pass(k, 2*day)
	g.pause(false)
	g.deploy(nightly)
	g.pass(k, day)
	g.fired("2030-01-09 at 09 01:30")
}

func TestATickTakesOnlyNewFiles(t *testing.T) {
	g := newRig(t, "2030-01-01T12:00:00Z")
	g.Write(map[string]string{"in/old": "old"})
	g.deploy(strings.Replace(inbox, "trigger: {", "trigger: {schedule: '@daily', ", 1))
	k := g.leader()
	for _, arrive := range []map[string]string{{"in/a": "a", "in/b/c": "c"}, {"other": "other"}, {"in/a": "a 2"}} {
		g.Write(arrive)
		g.pass(k, day)
	}
	g.fired("2030-01-02 at 02 00:00", "2030-01-04 at 04 00:00")
	if got := fmt.Sprint(g.read[g.jobs[0].ID], g.read[g.jobs[1].ID]); got != "[a c] [a 2]" {
		t.Error(got)
	}
}

func TestABurstIsOneRunAndRemovedFilesAreLetGo(t *testing.T) {
	g := newRig(t, "2030-01-01T12:00:00Z")
	g.deploy(inbox)
	k := g.leader()
	for i := range 10 {
		g.Write(map[string]string{fmt.Sprint("in/", i): "x"})
		g.pass(k, folderQuiet-time.Millisecond)
	}
	if g.pass(k, time.Second); len(g.jobs) != 1 || len(g.read[g.jobs[0].ID]) != 10 {
		t.Fatal(g.read)
	}
	g.Remove("in")
	g.pass(k, 2*tidyAfter)
	now, err := g.Namespace.Snapshot(t.Context())
	g.Must(err)
	if own, err := now.Stat(t.Context(), "/"+files.OwnName); err != nil || own.Files() != 0 || len(g.jobs) != 1 {
		t.Errorf("%d files are kept, after %d runs: %v", own.Files(), len(g.jobs), err)
	}
}

// Two leaders take steps from records that may be stale, submissions fail before and after they
// take effect, jobs are forgotten, and the function is deployed again, paused and rolled back.
func TestEachVersionOfAFileIsInOneRun(t *testing.T) {
	defer func(n int64) { maxFiles = n }(maxFiles)
	maxFiles = 4
	for seed := range uint64(3) {
		g, random := newRig(t, "2030-01-01T12:00:00Z"), rand.New(rand.NewPCG(seed, 2))
		ctx, away := t.Context(), api.Errorf(api.Unavailable, "", "away")
		g.fault = func() error { return []error{away, nil, nil}[random.IntN(3)] }
		g.deploy(inbox)
		keepers, records := []*keeper{g.leader(), g.leader()}, make([]*record, 2)
		var want []string
		for range 120 {
			g.now = g.now.Add(time.Duration(random.IntN(3000)) * time.Millisecond)
			switch i, action := random.IntN(2), random.IntN(20); {
			case action < 4:
				arrive := map[string]string{}
				for range 1 + random.IntN(6) {
					name := fmt.Sprintf("in/%d/%d", random.IntN(3), len(want))
					arrive[name], want = name, append(want, name)
				}
				g.Write(arrive)
			case action == 4:
				g.finish()
			case action == 5:
				g.jobs = slices.DeleteFunc(g.jobs, func(j api.Job) bool { return j.State.Ended() })
			case action == 6:
				keepers[i] = g.leader()
			case action == 7:
				g.deploy(strings.Replace(inbox, "/in'", []string{"/in/**'", "/*'"}[i], 1))
			case action == 8:
				_, _ = g.Rollback(ctx, "f", 0) // there may be nothing before
			case action == 9:
				g.pause(random.IntN(3) == 0)
			default:
				if records[i] == nil || random.IntN(4) > 0 {
					records[i], _ = g.shelf.Get(ctx, "f")
				}
				if _, err := keepers[i].step(ctx, records[i]); !errors.Is(err, errStale) && !errors.Is(err, away) {
					g.Must(err)
				}
			}
		}
		g.fault = func() error { return nil }
		g.pause(false)
		g.pass(g.leader(), time.Hour)
		if got := slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(g.read))...))); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Fatalf("seed %d: runs read %d files of %d: %v", seed, len(got), len(want), g.read)
		}
	}
}

func TestARunWhoseLeaseHasEndedGetsAnotherID(t *testing.T) {
	g := newRig(t, "2030-01-01T12:00:00Z")
	g.deploy(inbox)
	g.Write(map[string]string{"in/a": "a"})
	g.fault = func() error {
		g.fault = func() error { return nil }
		return namespace.ErrLeaseLost
	}
	if g.pass(g.leader(), time.Hour); len(g.jobs) != 1 || fmt.Sprint(g.read[g.jobs[0].ID]) != "[a]" {
		t.Error(g.read)
	}
}

func TestStoredFunctionOfVersion1(t *testing.T) {
	const golden = "aa646e616d6561666472756e7381aa636a6f62646a6f623364646174656a323033302d30312d303165656e64656477323033302d30312d30315431323a30303a30302e30355a6566696c657301657374" +
		"617465697375636365656465646675706c6f61646f6466733a2f2f2f706c6163652f696e67747269676765726675706c6f61646776657273696f6e006866756e6374696f6e6166697375626d69747465" +
		"6477323033302d30312d30315431323a30303a30302e30355a656e6f74656477323033302d30312d30315431323a30303a30302e30355a656f776e65726561646d696e666f7574626f7881a9636a6f62" +
		"646a6f623364646174656a323033302d30312d303165656e64656477323033302d30312d30315431323a30303a30302e30355a6566696c65730165737461746569737563636565646564677472696767" +
		"65726675706c6f61646776657273696f6e006866756e6374696f6e6166697375626d697474656477323033302d30312d30315431323a30303a30302e30355a667469636b6564f6676372656174656474" +
		"323033302d30312d30315431323a30303a30305a6763757272656e7401687265766973696f6e781a5559354b4d57454344334e3356484835483745333546334234366876657273696f6e7381a4656f77" +
		"6e65726561646d696e666e756d62657201686465706c6f79656474323033302d30312d30315431323a30303a30305a6a646566696e6974696f6ea6666e6f74696679a26375726c68687474703a2f2f68" +
		"667365637265746153666f75747075746f6466733a2f2f2f6f2f247b72756e7d66706172616d73a16170a2647479706566737472696e676764656661756c746161676f7074696f6e73a1677061747465" +
		"726e64247b707d6774726967676572a16675706c6f61646f6466733a2f2f2f706c6163652f696e6866756e6374696f6e6467726570"
	data, _ := hex.DecodeString(golden)
	var r record
	if err := blocks.Unmarshal(data, &r); err != nil || hex.EncodeToString(blocks.Marshal(r)) != golden {
		t.Fatalf("%v; it is written back as %x", err, blocks.Marshal(r))
	}
	if r.trigger().Upload != "dfs:///place/in" || r.function().Options[0].Default != "a" || r.Runs[0].Files != 1 || r.Outbox[0].State != api.Succeeded {
		t.Errorf("%+v", r)
	}
	object := files.File{At: files.Location{Kind: files.S3, Bucket: "b", Path: "/k"}, Version: "e", Size: 1, Changed: 2e9}
	if hash := object.VersionHash(); hash != 0x3b848f73e613d780 {
		t.Errorf("an object's hash is %#x", hash)
	}
}
