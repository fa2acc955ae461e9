package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"example.com/drover/coordinator/api"
)

// heldJob returns the arguments of a job with a task for each of n files. An
// attempt logs, notes its start, and waits for the file go-TASK or go-PID.
func heldJob(u *user, n int) []string {
	for i := range n {
		u.write(fmt.Sprint("in/", i), fmt.Sprintf("%-2d\n", i))
	}
	u.write("starts", "")
	return []string{
		"stream", "in", "-o", "dfs:///out", "--reducers", "0", "--split-size", "3", "--env", "G=" + u.dir, "--mapper",
		`read n; echo "words of $$." >&2; echo "$n $$" >>"$G/starts"; until [ -e "$G/go-$n" ] || [ -e "$G/go-$$" ] || [ ! -e "$G" ]; do sleep 0.02; done`,
	}
}

// awaitStart returns the task and the process of the nth attempt of a heldJob, from 1.
func awaitStart(u *user, n int) (task, pid string) {
	u.t.Helper()
	eventually(u.t, fmt.Sprint(n, " attempts start"), func() bool { return strings.Count(u.read("starts"), "\n") >= n })
	task, pid, _ = strings.Cut(strings.Split(u.read("starts"), "\n")[n-1], " ")
	return task, pid
}

// outcomes lists those of a job's attempts, which must be as many as it counts.
func (s service) outcomes(id string) (list []string) {
	s.t.Helper()
	attempts, err := s.api.Attempts(s.t.Context(), id, api.Page{})
	must(s.t, err)
	for _, a := range attempts.Items {
		list = append(list, a.Outcome)
	}
	if counted := s.status(id).Tasks.Attempts; counted != len(list) {
		s.t.Errorf("%d attempts are counted, and these listed: %v", counted, list)
	}
	return list
}

// Each task finishes as the last thing before serve ends.
func TestServeKeepsWhatFinishesWhileItStops(t *testing.T) {
	t.Parallel()
	const tasks = 12
	s, server := serve(t, "DROVER_SLOTS=1")
	id := s.submit(heldJob(s.user, tasks)...)
	for i := range tasks {
		task, _ := awaitStart(s.user, i+1)
		server.Signal(syscall.SIGTERM)
		eventually(t, "the worker drains", func() bool { return strings.Contains(s.request("GET", "/v1/cluster", ""), "draining") })
		s.write("go-"+task, "")
		server.Wait()
		server.Start()
		if done := s.status(id).Tasks.Done; done != i+1 {
			t.Fatalf("%d tasks have finished, and %d count", i+1, done)
		}
	}
	if job := s.job("job", "wait", id); job.Tasks.Attempts != tasks {
		t.Errorf("%+v", job.Tasks)
	}
}

func TestAttemptsThatARestartCutsOffCount(t *testing.T) {
	t.Parallel()
	// cutOff stops an attempt once it is known to run, and lets the next one finish.
	cutOff := func(s service, stop func(), want ...string) {
		id := s.submit(heldJob(s.user, 1)...)
		awaitStart(s.user, 1)
		eventually(s.t, "the attempt runs", func() bool { return s.status(id).Tasks.Running == 1 })
		stop()
		awaitStart(s.user, 2)
		s.write("go-0", "")
		s.ok("job", "wait", id)
		if got := s.outcomes(id); !slices.Equal(got, want) {
			s.t.Errorf("the attempts are %v", got)
		}
	}
	for signal, outcome := range map[syscall.Signal]string{syscall.SIGTERM: "returned", syscall.SIGKILL: "lost"} {
		t.Run(fmt.Sprint("serve ", signal), func(t *testing.T) {
			t.Parallel()
			s, server := serve(t, "DROVER_DRAIN_TIMEOUT=10ms")
			cutOff(s, func() { server.Signal(signal); server.Wait(); server.Start() }, outcome, "succeeded")
		})
	}
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		c := startCluster(t, shape{folders: true, stores: 1, env: []string{"DROVER_HEARTBEAT=300ms"}})
		cutOff(c.service, func() {
			c.coordinators[0].Kill()
			c.workers[0].Kill()
			c.coordinators[0].Start()
			c.workers[0].Start()
		}, "lost", "succeeded")
	})
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(fmt.Sprint("embedded ", signal), func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			run := u.start(append([]string{"run"}, heldJob(u, 1)...)...)
			_, pid := awaitStart(u, 1)
			eventually(t, "the attempt runs", func() bool { return u.job("job", "status").Tasks.Running == 1 })
			must(t, run.Process.Signal(signal))
			run.wait()
			if log := u.ok("job", "logs").stdout; signal != syscall.SIGKILL && !strings.Contains(log, "words of "+pid+".") {
				t.Errorf("the log is %q", log)
			}
			u.write("go-0", "")
			if job := u.job("job", "resume"); job.Tasks.Attempts != 2 {
				t.Errorf("%+v", job.Tasks)
			}
		})
	}
}

// showsLog waits until "job logs" has an attempt's words under an outcome.
func showsLog(u *user, pid, outcome string) {
	u.t.Helper()
	eventually(u.t, "the log is shown as "+outcome, func() bool {
		return strings.Contains(u.ok("job", "logs").stdout, ": "+outcome+"\nwords of "+pid+".\n")
	})
}

func TestLogsOfRunningAndCancelledAttempts(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) service{
		"embedded": func(t *testing.T) service { return service{user: newUser(t).with("DROVER_SLOTS=3")} },
		"serve":    func(t *testing.T) service { s, _ := serve(t, "DROVER_SLOTS=3"); return s },
		"cluster":  func(t *testing.T) service { return startCluster(t, shape{folders: true}).service },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t)
			run := s.start(append([]string{"run", "--no-backups"}, heldJob(s.user, 3)...)...)
			var pids []string
			for i := range 3 {
				_, pid := awaitStart(s.user, i+1)
				showsLog(s.user, pid, "running")
				pids = append(pids, pid)
			}
			s.write("go-"+pids[0], "")
			showsLog(s.user, pids[0], "succeeded")
			if s.api != nil {
				var paged []string
				for id, page := s.job("job", "status").ID, (api.Page{Limit: 1}); len(paged) == 0 || page.After != ""; {
					list, err := s.api.Logs(t.Context(), id, page)
					must(t, err)
					paged, page.After = append(paged, list.Items[0].Outcome), list.Next
				}
				same(t, fmt.Sprint(paged), "[succeeded running running]")
			}

			s.ok("job", "cancel")
			log := s.ok("job", "logs").stdout // at once, wherever the logs are by now
			for _, pid := range pids[1:] {
				if strings.Count(log, ": returned\nwords of "+pid+".\n") != 1 {
					t.Errorf("after the cancel, the log of %s is not once in:\n%s", pid, log)
				}
			}
			run.wait()
			if job := s.job("job", "status"); job.Tasks.Attempts != 3 {
				t.Errorf("%+v", job.Tasks)
			}
		})
	}
}

func TestTheLogOfABackupsLoserOutlivesItsWorker(t *testing.T) {
	t.Parallel()
	c := startCluster(t, shape{folders: true, stores: 2, env: []string{"DROVER_HEARTBEAT=500ms"}})
	c.write("go-0", "")
	id := c.submit(heldJob(c.user, 2)...)
	task, loser := awaitStart(c.user, 1)
	if task == "0" {
		_, loser = awaitStart(c.user, 2)
	}
	_, backup := awaitStart(c.user, 3)
	c.write("go-"+backup, "")
	c.ok("job", "wait", id)
	for _, worker := range c.workers {
		worker.Signal(syscall.SIGTERM)
		worker.Wait()
	}
	showsLog(c.user, loser, "returned")
	same(t, sortedLines(strings.Join(c.outcomes(id), "\n")), "returned\nsucceeded\nsucceeded\n")
}
