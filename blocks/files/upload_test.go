package files_test

import (
	"testing"

	"example.com/drover/blocks/files"
)

func TestCopiesAreShownByTheirClientsNames(t *testing.T) {
	const uploads = files.UploadsFolder + "/key/"
	originals := files.Originals{uploads + "0123456789012345": {Path: "/home"}, uploads + "0123456789012345/*.log": {Path: "/"}}
	for copied, want := range map[string]string{
		"0123456789012345/in/a":    "/home/in/a",
		"0123456789012345/*.log/a": "/a",
		"5432109876543210/in/a":    "dfs://" + uploads + "5432109876543210/in/a",
		"steps/1/part-00000":       "dfs://" + uploads + "steps/1/part-00000",
		"12/home/in/a":             "/home/in/a", // as release 0.1.0 named it
	} {
		at, err := originals.Parse("dfs://" + uploads + copied)
		if err != nil || at.String() != want || at.Kind != files.DFS || at.Path != uploads+copied {
			t.Errorf("%s is %#v, shown as %v: %v", copied, at, at, err)
		}
	}
	stored := files.File{At: files.Location{Kind: files.DFS, Path: uploads + "0/home/a"}}
	if stored.String() != "/home/a" {
		t.Errorf("a file of a job that release 0.1.0 planned is shown as %v", stored)
	}
}
