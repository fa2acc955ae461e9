package engine

import (
	"context"
	"log/slog"
	"math"
	"testing"

	"example.com/drover/coordinator"
	"example.com/drover/coordinator/api"
	"example.com/drover/infra/settings"
	"example.com/drover/infra/testenv"
	"example.com/drover/runtime/blob"
)

// A staleLease never tells its holder that it has been lost.
type staleLease struct{}

func (staleLease) Take(ctx context.Context) (context.Context, func(), error) {
	return ctx, func() {}, nil
}

func TestADeposedLeaderRemovesNothing(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("DROVER_DATA_DIR", t.TempDir())
	t.Setenv("DROVER_NATS_URL", testenv.NATS(t).URL)
	s, err := settings.Load(settings.Flags())
	must(err)
	n, conn, err := Join(s, slog.New(slog.DiscardHandler))
	must(err)
	defer conn.Close()
	n.leading.Store(true)
	cfg := n.coordinatorConfig(conn)
	cfg.Lease, cfg.Memory = staleLease{}, 1<<30
	c, stopped := coordinator.New(cfg), make(chan error)
	ctx, stop := context.WithCancel(t.Context())
	go func() { stopped <- c.Run(ctx) }()
	defer func() { stop(); must(<-stopped) }()
	<-c.Leading()

	job, err := c.Submit(ctx, api.Spec{Step: api.Step{Function: "sql", Options: map[string]any{"query": "SELECT 1"}, Output: "dfs:///out"}}, "")
	must(err)
	_, err = c.Cancel(ctx, job.ID)
	must(err)
	_, err = api.Wait(ctx, c, job.ID)
	must(err)
	work := blob.WorkPrefix(job.ID)
	_, err = blob.Put(ctx, n.Access, work, []byte("what a resume needs"), 0)
	must(err)

	end, err := cfg.Journal.Read(ctx, math.MaxUint64, nil)
	must(err)
	_, err = cfg.Journal.Append(ctx, end, "", nil) // as the next leader does
	must(err)
	if _, err := c.Remove(ctx, job.ID); err == nil || blob.Size(ctx, n.Access, work) == 0 {
		t.Errorf("the job's work has been removed: %v", err)
	}
}
