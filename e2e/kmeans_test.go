package e2e

import (
	"os"
	"strings"
	"testing"
)

func TestKMeansExample(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	must(t, os.CopyFS(u.path("kmeans"), os.DirFS("../examples/kmeans")))
	must(t, os.WriteFile(u.path("odd.txt"), []byte("north west\n"), 0o600))
	u.ok("run", "./kmeans", "--clusters", "2", "--split-size", "8", "--max-rejects", "1", "kmeans/points.txt", "odd.txt", "-o", "out")
	centres, err := os.ReadFile(u.path("out/part-m-00000"))
	must(t, err)
	same(t, string(centres), "1.5 1.5\n9 9\n")
	rejects, err := os.ReadFile(u.path("out/_rejects.jsonl"))
	if err != nil || strings.Count(string(rejects), "north west") != 1 {
		t.Errorf("every round meets the bad line, which is to be listed once: %s, %v", rejects, err)
	}
}
