package main

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/cpuid/v2"
	"github.com/pbnjay/memory"

	"example.com/drover/infra/testenv"
)

var usualColumns = []string{"Case", "Drover", "Against", "Ratio", "Target", "Result"}

func (s *suite) printf(format string, args ...any) { _, _ = fmt.Fprintf(s.out, format, args...) }

func (s *suite) columns() []string {
	if s.group.columns == nil {
		return usualColumns
	}
	return s.group.columns
}

func (s *suite) heading() {
	s.printf("\n### %s\n\n", s.group.title)
	s.row(s.columns()...)
	s.printf("|%s\n", strings.Repeat("---|", len(s.columns())))
}

// row prints a row of the group's table. Missing cells are left empty.
func (s *suite) row(cells ...string) {
	cells = append(cells, make([]string, max(len(s.columns())-len(cells), 0))...)
	s.printf("| %s |\n", strings.Join(cells, " | "))
}

func (s *suite) verdict(met bool) string {
	if met {
		s.met++
		return "met"
	}
	s.missed++
	return "**missed**"
}

// noTarget stands for the target of a ratio that is only reported.
const noTarget = 0

// faster reports how many times as fast as a peer Drover is.
func (b *bench) faster(label string, ours time.Duration, peer string, theirs time.Duration, atLeast float64) {
	ratio := theirs.Seconds() / ours.Seconds()
	cells := []string{label, seconds(ours), peer + " " + seconds(theirs), fmt.Sprintf("%.2f× as fast", ratio)}
	if atLeast != noTarget {
		cells = append(cells, fmt.Sprintf("≥ %g×", atLeast), b.verdict(ratio >= atLeast))
	}
	b.row(cells...)
}

// within reports how many times as long as a baseline Drover takes.
func (b *bench) within(label string, ours time.Duration, baseline string, theirs time.Duration, atMost float64) {
	b.multiple(label, seconds(ours), baseline+" "+seconds(theirs), ours.Seconds()/theirs.Seconds(), "as long", atMost)
}

// larger reports how many times a baseline's bytes Drover takes.
func (b *bench) larger(label string, ours int64, baseline string, theirs int64, atMost float64) {
	b.multiple(label, size(ours), baseline+" "+size(theirs), float64(ours)/float64(theirs), "as large", atMost)
}

func (b *bench) multiple(label, ours, theirs string, ratio float64, as string, atMost float64) {
	cells := []string{label, ours, theirs, fmt.Sprintf("%.2f× %s", ratio, as)}
	if atMost != noTarget {
		cells = append(cells, fmt.Sprintf("≤ %g×", atMost), b.verdict(ratio <= atMost))
	}
	b.row(cells...)
}

// figure reports a measurement that has a target of its own.
func (b *bench) figure(label, value, target string, met bool) {
	b.row(label, value, "", "", target, b.verdict(met))
}

func seconds(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

func size(bytes int64) string {
	return strings.Replace(humanize.IBytes(uint64(bytes)), ".0 ", " ", 1)
}

func count(n int) string { return humanize.Comma(int64(n)) }

func (b *bench) describeMachine() {
	b.printf("%s, %d cores, %s of memory, %s/%s. Medians of up to %d runs.\n", cmp.Or(cpuid.CPU.BrandName, "Unknown processor"),
		runtime.NumCPU(), size(int64(memory.TotalMemory())), runtime.GOOS, runtime.GOARCH, b.runs)
	if b.shrink > 1 {
		b.printf("\n**Inputs are 1/%d of their size, so the targets do not apply.**\n", b.shrink)
	}
}

// describeRun comes last, when the peers have been installed.
func (b *bench) describeRun(took time.Duration) {
	b.printf("\nTargets: %d met, %d missed. Cases: %d failed, %d skipped. The run took %s.\n\n",
		b.met, b.missed, b.failed, b.skipped, took.Round(time.Second))
	b.printf("| Program | Version |\n|---|---|\n| Go | %s |\n", runtime.Version())
	for _, p := range [][]string{
		{"Drover", b.binary, "--version"},
		{"Spark", filepath.Join(b.peers, "bin", "python"), "-c", "import importlib.metadata as m; print(m.version('pyspark'))"},
		{"Java", "java", "--version"},
		{"DuckDB", filepath.Join(b.peers, "bin", "duckdb"), "--version"},
		{"Polars", filepath.Join(b.peers, "bin", "python"), "-c", "import polars; print(polars.__version__)"},
		{"ripgrep", "rg", "--version"},
		{"grep", "grep", "--version"},
		{"sort", "sort", "--version"},
		{"libtiff", "tiffcp", "-h"},
		{"Tesseract", "tesseract", "--version"},
		{"OCRmyPDF", "ocrmypdf", "--version"},
		{"Python", "python3", "--version"},
		{"PostgreSQL", testenv.FindPostgreSQL("postgres"), "--version"},
		{"MinIO", "minio", "--version"},
		{"NATS", "nats-server", "--version"},
	} {
		if text, _ := exec.Command(testenv.Find(p[1]), p[2:]...).Output(); len(text) > 0 {
			first, _, _ := strings.Cut(string(text), "\n")
			b.printf("| %s | %s |\n", p[0], first)
		}
	}
}
