package main

import "fmt"

// A headline is one of the four jobs that Drover is tuned for, with its targets.
type headline struct {
	job
	input          kind
	spark, cluster float64 // against Spark: embedded, and on the cluster path
	alone          float64 // against DuckDB or, for grep, the fastest
}

var headlines = []headline{
	{job: wordcount, input: text, spark: 6, cluster: 4, alone: 3.2},
	{job: sorting, input: records, spark: 4, cluster: 2, alone: 3.6},
	{job: grep, input: text, spark: 10, cluster: 3, alone: 1},
	{job: aggregate, input: sales, spark: 6, cluster: 6, alone: 3},
}

func headlineCases(run func(*bench, headline)) (cases []benchCase) {
	for _, h := range headlines {
		cases = append(cases, benchCase{h.function, func(b *bench) { run(b, h) }})
	}
	return cases
}

// sized labels a row with its input's size, after -shrink.
func (b *bench) sized(label string, full int64) string { return label + ", " + size(b.bytes(full)) }

var embeddedGroup = group{name: "embedded", title: "One process, local files", cases: headlineCases(func(b *bench, h headline) {
	input, label := b.input(h.input, gib), b.sized(h.function, gib)
	ours := b.embeddedResult(h.job, input)
	name, best := b.fastest(h.job, input, ours)
	if name == duckDB.name || h.function == "grep" {
		b.faster(label, ours.Wall, name, best, h.alone)
	} else {
		b.faster(label, ours.Wall, name, best, 2)
		b.faster(label, ours.Wall, duckDB.name, b.against(duckDB, h.job, input, ours), h.alone)
	}
	b.faster(label, ours.Wall, spark.name, b.against(spark, h.job, input, ours), h.spark)
})}

var clusterGroup = group{name: "cluster", title: "The cluster path, against Spark on local files", cases: append(headlineCases(func(b *bench, h headline) {
	if h.function == "sort" {
		b.sortOnCluster(", one output replica", h.cluster)
		return
	}
	input, c := b.input(h.input, gib), shared(b.current, "cluster", func(b *bench) *cluster { return b.cluster(shape{}) })
	ours := c.dfs(h.job, c.put(input))
	b.faster(b.sized(h.function, gib), ours.Wall, spark.name, b.against(spark, h.job, input, ours), h.cluster)
}), benchCase{"no-md5", func(b *bench) { b.sortOnCluster(", with MinIO's `--no-compat`", noTarget, "--no-compat") }})}

func (b *bench) sortOnCluster(how string, target float64, minIO ...string) {
	input, c := b.input(records, gib), b.cluster(shape{env: []string{"DROVER_REPLICAS=1"}, minIO: minIO})
	c.run("fs", "put", "--replicas", "3", input, "dfs:///records")
	ours := c.dfs(sorting, "dfs:///records")
	b.faster(b.sized("sort", gib)+how, ours.Wall, spark.name, b.against(spark, sorting, input, ours), target)
}

const budget = 256 * mib

// sortInBudget sorts records with --memory, and checks the result against the input.
func (b *bench) sortInBudget(full int64) result {
	input := b.input(records, full)
	ours := b.embeddedResult(sorting.with(fmt.Sprint("--memory=", budget)), input)
	if err := ours.differs(b.digest(input, false), false); err != nil || ours.descents > 0 {
		b.Fatalf("the result is not the input, sorted: %d lines are out of order; %v", ours.descents, err)
	}
	return ours
}

func (b *bench) peakInBudget(full int64, r result) {
	const limit = 400 * mib
	b.figure(fmt.Sprintf("%s, `--memory 256MiB`: peak memory", b.sized("sort", full)),
		size(r.Peak)+" in "+seconds(r.Wall), "< "+size(limit), r.Peak < limit)
}

// sortBesidePeers gives each program the same memory.
func sortBesidePeers(b *bench) {
	const full = 6 * gib
	b.stopSpark()
	input, ours, j := b.input(records, full), b.sortInBudget(full), sorting.with(fmt.Sprint("--memory=", budget))
	b.peakInBudget(full, ours)
	best, name := b.against(gnuSort, j, input, ours), gnuSort.name
	if took := b.against(duckDB, j, input, ours); took < best {
		best, name = took, duckDB.name
	}
	b.faster("the same, against the faster peer in as much", ours.Wall, name, best, 3)
}

var memoryGroup = group{name: "memory", title: "Memory", once: true, cases: []benchCase{
	{"sort", sortBesidePeers},
	{"long-line", longLineCase},
	{"blocks", blockBuffersCase},
}}

var growthGroup = group{name: "growth", title: "Ten times the input", cases: []benchCase{
	// A sort passes three times its input through the page cache.
	{"5g", func(b *bench) { b.growth(gib / 2) }},
	{"10g", func(b *bench) { b.growth(gib) }},
}}

func (b *bench) growth(bytes int64) {
	b.stopSpark() // the page cache needs the room
	small, large := b.sortInBudget(bytes), b.sortInBudget(10*bytes)
	b.within(b.sized("sort", 10*bytes)+", `--memory 256MiB`", large.Wall, size(b.bytes(bytes)), small.Wall, 12)
	b.peakInBudget(bytes, small)
	b.peakInBudget(10*bytes, large)
}
