package remote

import "testing"

type server struct {
	Uploader
	equal bool
}

func (s server) EqualParts() bool { return s.equal }

func TestPartsAllowTheDocumentedSize(t *testing.T) {
	for _, equal := range []bool{false, true} {
		w, total, sizes := &Writer{server: server{equal: equal}}, int64(0), map[int]bool{}
		for i := range maxParts {
			total += int64(w.partSize(i))
			sizes[w.partSize(i)] = true
		}
		if total < 292<<30 || equal && len(sizes) != 1 {
			t.Errorf("equal parts %v: %d GiB, in parts of %v", equal, total>>30, sizes)
		}
	}
}
