package versioned

import (
	"testing"

	"example.com/drover/runtime/task"
)

func TestALaterVersionIsRefused(t *testing.T) {
	if got, err := Load[string](t.Context(), nil, task.Blob{Data: Encode("a")}); got != "a" || err != nil {
		t.Errorf("%q, %v", got, err)
	}
	if _, err := Load[string](t.Context(), nil, task.Blob{Data: task.Encode(stored[string]{version + 1, "a"})}); err == nil {
		t.Error("a later version is read")
	}
}
