package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A cost is what a command took.
type cost struct {
	Wall time.Duration
	CPU  time.Duration
	Peak int64 // resident bytes of its largest process
}

// patience is how long a command may take. Only a hang comes near it.
const patience = 15 * time.Minute

// exec runs a command, which must succeed, with more environment variables. It
// returns its cost and its standard output.
func (b *bench) exec(env []string, argv ...string) (cost, string) {
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, try(os.Executable()), append([]string{launchArgument}, argv...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), &stdout, &stderr
	inGroup(cmd)
	if err := cmd.Run(); err != nil {
		b.Fatalf("%.300q: %v\n%s", argv, err, stderr.Bytes()[max(stderr.Len()-2000, 0):])
	}
	end := bytes.LastIndexByte(stdout.Bytes(), 0)
	var c cost
	b.must(json.Unmarshal(stdout.Bytes()[end+1:], &c))
	if b.verbose {
		b.Logf("%s, CPU %s, %s: %.120q", seconds(c.Wall), seconds(c.CPU), size(c.Peak), argv)
	}
	return c, string(stdout.Bytes()[:end])
}

// inGroup makes the end of a command's context the end of its children too.
func inGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, 5*time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}

// output returns what a command prints, trimmed.
func (b *bench) output(argv ...string) string {
	_, text := b.exec(nil, argv...)
	return strings.TrimSpace(text)
}

// shell runs a script with the given $1, $2...
func (b *bench) shell(script string, args ...string) cost {
	c, _ := b.exec(nil, append([]string{"bash", "-o", "pipefail", "-c", script, "-"}, args...)...)
	return c
}

// launchArgument makes this program a launcher. Linux starts a process's peak
// memory at its parent's, so commands are measured from a fresh, small parent.
const launchArgument = "-launch"

// launchIfAsked runs a launcher's command, follows its output with a NUL and its cost, and exits.
func launchIfAsked() {
	if len(os.Args) < 3 || os.Args[1] != launchArgument {
		return
	}
	cmd := exec.Command(os.Args[2], os.Args[3:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	state := cmd.ProcessState
	c := cost{time.Since(start), state.UserTime() + state.SystemTime(), state.SysUsage().(*syscall.Rusage).Maxrss}
	if runtime.GOOS == "linux" {
		c.Peak <<= 10
	}
	fmt.Printf("\x00%s", try(json.Marshal(c)))
	os.Exit(0)
}

// timed returns the cost of something that this process does or waits for.
func timed(f func()) cost {
	start := time.Now()
	f()
	return cost{Wall: time.Since(start)}
}

// measure calls run with 0, 1... as often as the flags ask, and summarises its costs.
func (b *bench) measure(run func(i int) cost) cost {
	var costs []cost
	for total := time.Duration(0); len(costs) == 0 || len(costs) < b.runs && total < b.enough && !b.group.once; {
		syscall.Sync() // so that no run pays for earlier writes
		c := run(len(costs))
		costs, total = append(costs, c), total+c.Wall
	}
	return summary(costs)
}

// summary returns the median times and the highest peak.
func summary(costs []cost) cost {
	var walls, cpus []time.Duration
	for _, c := range costs {
		walls, cpus = append(walls, c.Wall), append(cpus, c.CPU)
	}
	highest := slices.MaxFunc(costs, func(a, b cost) int { return cmp.Compare(a.Peak, b.Peak) })
	return cost{median(walls), median(cpus), highest.Peak}
}

func median(times []time.Duration) time.Duration {
	sorted := slices.Sorted(slices.Values(times))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
