package transfer

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"testing"

	"example.com/drover/runtime/task"
)

func TestGoldenTicket(t *testing.T) {
	a, want := New(nil, nil, t.TempDir()), ticket{Version: ticketVersion, Output: task.Output{Job: "k", Location: "/o", Update: true}, Header: true, Delivered: 7}
	if err := a.saveTicket(want); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(filepath.Join(a.ticketDir("k"), "ticket"))
	if got := hex.EncodeToString(data); got != "a4010102a3636a6f62616b66757064617465f5686c6f636174696f6e622f6f03f50407" {
		t.Errorf("it is written as %s", got)
	}
	want.Result = "/.drover/results/k/o" // where the jobs of such tickets write
	if got, err := a.loadTicket("k"); err != nil || *got != want {
		t.Errorf("it is read as %+v, %v", got, err)
	}
}
