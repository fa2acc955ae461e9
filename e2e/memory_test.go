package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"example.com/drover/infra/testenv"
)

// peakOf returns the most memory that a process has held since the last call.
func peakOf(t *testing.T, p *testenv.Process) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid()))
	found := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)
	if found == nil || os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", p.Pid()), []byte("5"), 0) != nil {
		testenv.Unsupported(t, "measuring a process's peak")
	}
	kibibytes, _ := strconv.Atoi(string(found[1]))
	return kibibytes << 10
}

func TestLongLinesAreHeldOnceAndInTurn(t *testing.T) {
	t.Parallel()
	const size, budget = 96 << 20, 128 << 20
	c := startCluster(t, shape{stores: 1, folders: true, noWorkers: true})
	worker := c.startWorker("h1", "DROVER_SLOTS=2", fmt.Sprint("DROVER_MEMORY=", budget))
	a, b := strings.Repeat("a", size), strings.Repeat("b", size)
	c.request("PUT", "/v1/files/in/1", "z\n"+a+"\ny\n")
	c.request("PUT", "/v1/files/in/2", b)
	c.awaitWorkers(1)
	idle := peakOf(t, worker)
	check := func(what string) {
		peak := peakOf(t, worker) - idle
		if t.Logf("%s takes %d MiB", what, peak>>20); peak > budget+size {
			t.Errorf("%s takes more than the budget and a line", what)
		}
	}
	for _, test := range []struct {
		args []string
		want []string
	}{
		{[]string{"copy"}, []string{"z", a, "y", b}},
		{[]string{"grep", "--pattern", "[ab]$", "--encoding", "latin1"}, []string{a, b}},
		{[]string{"sort", "--reducers", "1", "dfs:///in/1"}, []string{a, "y", "z"}},
		{[]string{"wordcount", "--reducers", "1", "dfs:///in/1"}, []string{a + "\t1", "y\t1", "z\t1"}},
		{[]string{"stream", "--mapper", "cat", "--reducer", "cat", "dfs:///in/1"}, []string{a, "y", "z"}},
	} {
		if !strings.HasPrefix(test.args[len(test.args)-1], "dfs:") {
			test.args = append(test.args, "dfs:///in")
		}
		c.ok(append([]string{"run", "-o", "dfs:///" + test.args[0], "--split-size", "1GB"}, test.args...)...)
		check(test.args[0])
		same(t, c.parts("dfs:///"+test.args[0]), strings.Join(test.want, "\n")+"\n")
	}
	c.request("PUT", "/v1/files/table.csv", "k,v\n"+strings.Repeat("1,a\n", 20_000)+"2,"+a+"\n")
	same(t, c.ok("sql", "select max(length(v)) as most from 'dfs:///table.csv'").stdout, fmt.Sprintf("most\n%d\n", size))
	check("sql")

	u := newUser(t)
	u.write("in", "short\n"+a[:20<<20]+"\nlast\n")
	u.exits(1, "in line 2: the line is too long for the worker's memory of 16 MiB; raise --memory", "run", "copy", "in", "-o", "out", "--memory", "16MiB")
	// The line is read back from where it was put aside.
	u.exits(1, "in line 2: mapper", "run", "stream", "in", "-o", "out", "--mapper", `test "$(wc -c)" -lt 100`, "--split-size", "1GB", "--max-attempts", "1")
}
