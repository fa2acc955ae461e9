package remote

import "testing"

type equalServer struct{ Uploader }

func (equalServer) EqualParts() bool { return true }

func TestPartsAllowTheDocumentedSize(t *testing.T) {
	for equal, server := range map[bool]Uploader{false: nil, true: equalServer{}} {
		w, total, sizes := &Writer{server: server}, int64(0), map[int]bool{}
		for i := range maxParts {
			total += int64(w.partSize(i))
			sizes[w.partSize(i)] = true
		}
		if total < 292<<30 || equal && len(sizes) != 1 {
			t.Errorf("equal parts %v: %d GiB, in parts of %v", equal, total>>30, sizes)
		}
	}
}
