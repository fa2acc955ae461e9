package pages_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"example.com/drover/functions/mr/driver"
	"example.com/drover/functions/mr/driver/pages"
)

func TestMoveKeepsTheBytesAndSparesTheirNeighbours(t *testing.T) {
	const margin = 100 // so that the line starts and ends within a page
	for _, size := range []int{1, driver.Long + 1} {
		all := make([]byte, size+2*margin)
		_, _ = rand.NewChaCha8([32]byte{}).Read(all)
		was := bytes.Clone(all)
		got := pages.Move([]byte("head"), all[margin:][:size])
		if !bytes.Equal(got, append([]byte("head"), was[margin:][:size]...)) {
			t.Errorf("%d bytes are changed by their move", size)
		}
		if !bytes.Equal(all[:margin], was[:margin]) || !bytes.Equal(all[margin+size:], was[margin+size:]) {
			t.Errorf("moving %d bytes spoils those beside them", size)
		}
	}
}
