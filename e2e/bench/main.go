// Command bench times Drover beside its peers, checks that their results agree,
// and prints Markdown tables. docs/benchmarks.md gives the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"
)

// groups run in this order, each printing one table.
var groups = []group{
	embeddedGroup,
	clusterGroup,
	sqlGroup,
	storageGroup,
	keyedGroup,
	memoryGroup,
	rerunGroup,
	codeGroup,
	archiveGroup,
	schedulingGroup,
	networkGroup,
	waysGroup,
	shapesGroup,
	untunedGroup,
	autoscaleGroup,
	triggerGroup,
	databaseGroup,
	ingestGroup,
	growthGroup, // last, since it stops Spark and empties the page cache
}

type options struct {
	run, skip *regexp.Regexp
	runs      int
	enough    time.Duration
	delay     time.Duration
	shrink    int
	keepGoing bool
	verbose   bool
	requests  bool
	data      string
	peers     string
	binary    string
}

func main() {
	launchIfAsked()
	cache := filepath.Join(os.Getenv("HOME"), ".cache")
	var o options
	pattern := func(re **regexp.Regexp) func(string) error {
		return func(text string) (err error) { *re, err = regexp.Compile(text); return err }
	}
	flag.Func("run", "run only the cases whose GROUP/CASE matches this `regexp`", pattern(&o.run))
	flag.Func("skip", "leave out the cases that match this `regexp`", pattern(&o.skip))
	flag.IntVar(&o.runs, "runs", 3, "timed runs of each command")
	flag.DurationVar(&o.enough, "enough", 10*time.Second, "repeat a command no more once its runs add up to this")
	flag.DurationVar(&o.delay, "delay", 40*time.Millisecond, "the round trip of the cases across a network")
	flag.BoolVar(&o.requests, "requests", false, "log the requests of those cases, each with its time in round trips")
	flag.IntVar(&o.shrink, "shrink", 1, "divide the inputs' sizes by this, to try the cases out")
	flag.BoolVar(&o.keepGoing, "keep-going", false, "go on after a failed case")
	flag.BoolVar(&o.verbose, "v", false, "log each command with its wall time, CPU time and peak memory")
	flag.StringVar(&o.data, "data", filepath.Join(cache, "drover", "bench"), "the `folder` that keeps inputs between runs")
	flag.StringVar(&o.peers, "peers", filepath.Join(cache, "drover-peers"), "the `folder` that Spark and DuckDB are installed in")
	flag.StringVar(&o.binary, "drover", "", "time this `binary` instead of building one")
	list := flag.Bool("list", false, "print the names of the selected cases")
	flag.Parse()

	selected := o.selected(groups)
	switch {
	case flag.NArg() > 0 || o.runs < 1 || o.shrink < 1:
		flag.Usage()
		os.Exit(2)
	case len(selected) == 0:
		fmt.Fprintln(os.Stderr, "no case is selected; -list names them")
		os.Exit(2)
	case *list:
		for _, g := range selected {
			for _, c := range g.cases {
				fmt.Println(g.name + "/" + c.name)
			}
		}
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	ok := newSuite(ctx, o, os.Stdout).runAll(selected)
	stop()
	if !ok {
		os.Exit(1)
	}
}

func (o options) selected(all []group) (chosen []group) {
	for _, g := range all {
		cases := g.cases
		g.cases = nil
		for _, c := range cases {
			name := g.name + "/" + c.name
			if (o.run == nil || o.run.MatchString(name)) && (o.skip == nil || !o.skip.MatchString(name)) {
				g.cases = append(g.cases, c)
			}
		}
		if g.cases != nil {
			chosen = append(chosen, g)
		}
	}
	return chosen
}

// prepare settles the environment and the paths, and builds the binary.
func (b *bench) prepare() {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "DROVER_") || strings.HasPrefix(name, "AWS_") {
			b.must(os.Unsetenv(name))
		}
	}
	b.must(os.Setenv("LC_ALL", "C"))
	b.must(os.Setenv("AWS_EC2_METADATA_DISABLED", "true"))
	b.checkout = b.output("go", "list", "-m", "-f", "{{.Dir}}")
	if b.binary == "" {
		b.binary = b.path("drover")
		b.exec([]string{"CGO_ENABLED=0"}, "go", "build", "-C", b.checkout, "-trimpath", "-o", b.binary, "./cmd/drover")
	}
	for _, path := range []*string{&b.data, &b.peers, &b.binary} {
		*path = try(filepath.Abs(*path))
	}
	b.must(os.MkdirAll(b.data, 0o777))
}
