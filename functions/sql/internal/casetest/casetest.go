// Package casetest runs the cases in a package's testdata.
package casetest

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write what the queries in testdata give")

// Run checks testdata/*.txt. Each paragraph has any comments, a query on one line, and what give makes of it.
func Run(t *testing.T, give func(t *testing.T, query string) string) {
	names, _ := filepath.Glob("testdata/*.txt")
	if len(names) == 0 {
		t.Fatal("no testdata")
	}
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			data, err := os.ReadFile(name)
			paragraphs := strings.Split(strings.TrimSpace(string(data)), "\n\n")
			for i, want := range paragraphs {
				lines := strings.Split(want, "\n")
				at := slices.IndexFunc(lines, func(line string) bool { return !strings.HasPrefix(line, "#") })
				paragraphs[i] = strings.TrimSpace(strings.Join(lines[:at+1], "\n") + "\n" + give(t, lines[at]))
				if paragraphs[i] != want && !*update {
					t.Errorf("got\n%s\nwant\n%s", paragraphs[i], want)
				}
			}
			if *update && err == nil {
				err = os.WriteFile(name, []byte(strings.Join(paragraphs, "\n\n")+"\n"), 0o644)
			}
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}
