package queue_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"example.com/drover/coordinator"
	"example.com/drover/infra/internal/queue"
	"example.com/drover/infra/testenv"
	"example.com/drover/runtime/task"
)

var options = queue.Options{Heartbeat: 100 * time.Millisecond, Log: slog.New(slog.DiscardHandler)}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func embed(t *testing.T) *queue.Conn {
	conn := must(queue.Embed(t.TempDir(), false, options))
	t.Cleanup(conn.Close)
	return conn
}

func TestTheJournalFencesAndForgets(t *testing.T) {
	ctx, journal := t.Context(), embed(t).Journal()
	read := func(after uint64) (records []string, end uint64) {
		end = must(journal.Read(ctx, after, func(job string, record []byte) error {
			records = append(records, job+"="+string(record))
			return nil
		}))
		return records, end
	}
	_, at := read(0)
	for _, job := range []string{"a", "", "b", "a"} {
		at = must(journal.Append(ctx, at, job, []byte("x")))
	}
	if _, err := journal.Append(ctx, at-1, "stale", []byte("x")); err == nil {
		t.Error("a leader that is behind has written")
	}
	if got, end := read(1); !slices.Equal(got, []string{"b=x", "a=x"}) || end != at {
		t.Errorf("read %v up to %d", got, end)
	}
	if err := journal.Forget(ctx, "a"); err != nil {
		t.Fatal(err)
	}
	if got, end := read(0); !slices.Equal(got, []string{"b=x"}) || end != at {
		t.Errorf("after forgetting, read %v up to %d", got, end)
	}
}

func next(ctx context.Context, worker task.Queue) (d task.Delivery) {
	for d == nil {
		worker.Pull(ctx, 1, func(got task.Delivery) { d = got })
	}
	return d
}

func TestAPullTakesSeveralTasksAndOneThatIsReturnedComesAgain(t *testing.T) {
	ctx, slow := t.Context(), options
	slow.Heartbeat = time.Hour // so that nothing comes again by itself
	conn := must(queue.Embed(t.TempDir(), false, slow))
	t.Cleanup(conn.Close)
	leader := conn.Leader()
	if err := errors.Join(leader.Listen(ctx, make(chan coordinator.Message, 16)), leader.Publish("", &task.Task{Posting: 1}), leader.Publish("", &task.Task{Posting: 2})); err != nil {
		t.Fatal(err)
	}
	var got []uint64
	must(conn.Worker(ctx, "w", "")).Pull(ctx, 3, func(d task.Delivery) {
		if got = append(got, d.Task().Posting); len(got) == 2 {
			d.Return()
		}
	})
	if !slices.Equal(got, []uint64{1, 2, 2}) {
		t.Errorf("got the postings %v", got)
	}
}

func TestLanesKeepApartWhateverTheirNames(t *testing.T) {
	ctx, conn := t.Context(), embed(t)
	leader, inbox := conn.Leader(), make(chan coordinator.Message, 16)
	if err := leader.Listen(ctx, inbox); err != nil {
		t.Fatal(err)
	}
	lanes := []string{"", "a.b", "a.*", ">", "x y"}
	for i, lane := range lanes {
		if err := leader.Publish(lane, &task.Task{Posting: uint64(i)}); err != nil {
			t.Fatal(err)
		}
	}
	for i, lane := range lanes {
		worker := must(conn.Worker(ctx, lane+" worker", lane))
		first := next(ctx, worker)
		again := next(ctx, worker) // since it was not acked
		again.Ack()
		if first.Task().Posting != uint64(i) || again.Task().Posting != uint64(i) {
			t.Errorf("lane %q got postings %d and %d", lane, first.Task().Posting, again.Task().Posting)
		}
	}
}

// The first release's stream of reports has no echo, and may hold reports.
func TestReportsComeOnceAndInOrderFromAnEarlierStream(t *testing.T) {
	ctx, slow := t.Context(), options
	slow.Heartbeat = time.Hour // so that only echoes and Sync bring reports
	conn := must(queue.Embed(t.TempDir(), false, slow))
	t.Cleanup(conn.Close)
	must(conn.JetStream().CreateStream(ctx, jetstream.StreamConfig{Name: "DROVER_REPORTS", Subjects: []string{"drover.reports"}}))
	leader, worker, inbox := conn.Leader(), must(conn.Worker(ctx, "w", "")), make(chan coordinator.Message, 16)
	for posting := range uint64(6) {
		if err := worker.Report(ctx, &task.Report{Attempt: task.Attempt{Posting: posting}}); err != nil {
			t.Fatal(err)
		}
		if posting == 2 && leader.Listen(ctx, inbox) != nil || posting == 3 && leader.Sync(ctx) != nil {
			t.Fatal("the leader does not listen")
		}
	}
	for posting := range uint64(6) {
		if m := <-inbox; m.Report.Attempt.Posting != posting || m.Position != posting+1 {
			t.Fatalf("got %+v at %d, want posting %d", m.Report, m.Position, posting)
		}
	}
	if err := leader.Sync(ctx); err != nil || len(inbox) > 0 {
		t.Errorf("%d more reports: %v", len(inbox), err)
	}
}

func TestALeaseHasOneHolder(t *testing.T) {
	state := embed(t).KV("test")
	first, second := queue.NewLease(state, time.Minute), queue.NewLease(state, time.Minute)
	held, release, err := first.Take(t.Context())
	if held == nil {
		t.Fatal(err)
	}
	if also, _, err := second.Take(t.Context()); also != nil || err != nil {
		t.Fatal("two hold the lease:", err)
	}
	release()
	if held, release, err = second.Take(t.Context()); held == nil {
		t.Fatal("a lease that was given up is not free:", err)
	}
	defer release()

	// To one who counts in shorter beats, this holder has gone silent.
	hasty := queue.NewLease(state, time.Millisecond)
	for taken := context.Context(nil); taken == nil; {
		var release func()
		if taken, release, err = hasty.Take(t.Context()); err != nil {
			t.Fatal(err)
		} else if taken != nil {
			release()
		}
	}
}

func TestErrorsHoldNoSecret(t *testing.T) {
	addr := testenv.Addr(t)
	for _, url := range []string{"nats://user:s3cret@" + addr, "nats://s3cret@" + addr, "nats://user:s3cret%@" + addr, "nats://s3cret/x@" + addr} {
		conn, err := queue.Dial(url, options)
		if err == nil {
			_, err = conn.Journal().Read(t.Context(), 0, nil)
			conn.Close()
		}
		if err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func TestACommitIsTold(t *testing.T) {
	conn := embed(t)
	told := must(conn.Commits(t.Context()))
	for range 2 {
		conn.TellCommit()
		select {
		case <-told:
		case <-time.After(time.Minute):
			t.Fatal("nothing was heard")
		}
	}
}
