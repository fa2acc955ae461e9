package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"example.com/drover/coordinator/api"
)

func TestMistakesGetAHint(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("in/a", "a\n")
	u.write("map.sh", "cat")
	u.write("bare.yaml", "function: sort\ninput: in\noutput: -\n")
	u.write("flat.yaml", "function: grep\ninput: in\noutput: out\npattern: a\n")
	u.write("prints.yaml", `steps: [{name: s, function: sort, input: in, output: "-"}]`)
	for args, says := range map[string]string{
		"rn":                             `the nearest is "run"`,
		"job stauts":                     `the nearest is "status"`,
		"run sort in -o out --reducer 2": `the nearest is "--reducers"`,
		"run -f flat.yaml --overwite":    `the nearest is "--overwrite"`,
		"run sort in -o out --where x":   "--where; see drover run sort --help",
		"frobnicate":                     `"frobnicate"; see drover --help`,
		"completion bsah":                `the nearest is "bash"`,
		"run flat.yaml":                  "-f flat.yaml",
		"run in -o out":                  "./in",
		"run -f bare.yaml":               `write output: "-"`,
		"run -f flat.yaml":               "put it under options",
		"run -f prints.yaml --json":      "both want standard output",
	} {
		u.exits(2, says, strings.Fields(args)...)
	}
	u.exits(1, "with --file", "run", "stream", "--mapper", "./map.sh", "in", "-o", "out", "--max-attempts", "1")
	same(t, u.ok("version").stdout, u.ok("--version").stdout)
}

func TestAwkwardPathsMeanTheSameEverywhere(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	for name, u := range map[string]*user{"embedded": newUser(t), "server": s.user} {
		t.Run(name, func(t *testing.T) {
			u := u.in(t).with("HOME=" + u.path("home"))
			u.write("home/in", "a\n")
			u.write("c#/x", "x\n")
			u.write("a#b", "b\n")
			u.ok("run", "stream", "--file", "c#/x", "--file", "a#b", "--file", "c#/x#y", "--mapper", "cat - x a#b y", "~/i*", "-o", "~/out")
			same(t, u.parts("home/out"), "a\nx\nb\nx\n")
			u.exits(2, "drover: "+u.path("home/in")+" is not a zip", "run", "stream", "--archive", "~/in", "--mapper", "cat", "~/in", "-o", "-")
		})
	}
}

func TestAClosedPipeLeavesTheJobSucceeded(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("long", strings.Repeat("line\n", 200_000))
	u.shell(`"$1" run sort long -o - 2>&1 | head -n 1`, binary)
	if jobs := decodeJSON[[]api.Job](t, u.ok("job", "ls", "--json").stdout); jobs[0].State != api.Succeeded {
		t.Errorf("%+v", jobs)
	}
}

func TestStatusLeavesOutInternalCounters(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("links", "a b\nb c\n")
	job := u.job("run", "pagerank", "links", "-o", "out")
	same(t, strings.Join(slices.Sorted(maps.Keys(job.Counters)), " "), "input_bytes input_files input_lines links output_bytes pages pages_without_links records_emitted")
}

func TestOneMatchingFileAmongTheInputsIsEnough(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("a.gz", "other")
	u.write("b.TAR.gz", "taken")
	u.ok("run", "each", "--command", "cat", "--match", "tar.gz", "--ext", "x", "a.gz", "b.TAR.gz", "-o", "out")
	if u.read("out/b.TAR.x") != "taken" || u.exists("out/a.x") {
		t.Error(u.read("out/_manifest.jsonl"))
	}
}
