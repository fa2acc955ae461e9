package text

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"
)

func TestReadingAheadChangesNothing(t *testing.T) {
	data := make([]byte, aheadAfter+(aheadBuffers+2)*chunkBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for _, size := range []int{0, aheadAfter, aheadAfter + 1, aheadAfter + chunkBytes, len(data)} {
		for _, end := range []error{io.EOF, io.ErrUnexpectedEOF} {
			a := &ahead{src: iotest.HalfReader(io.MultiReader(bytes.NewReader(data[:size]), iotest.ErrReader(end)))}
			got, err := io.ReadAll(a)
			_, again := a.Read(make([]byte, 1))
			if a.stop(); !bytes.Equal(got, data[:size]) || (err == nil) != errors.Is(end, io.EOF) || !errors.Is(again, end) {
				t.Errorf("%d bytes and then %v give %d bytes, %v and %v", size, end, len(got), err, again)
			}
		}
	}
}

func TestReadingAheadIsBoundedAndStops(t *testing.T) {
	src := &io.LimitedReader{R: letters{}, N: 1 << 40}
	a := &ahead{src: src}
	if _, err := io.CopyN(io.Discard, a, aheadAfter+chunkBytes); err != nil {
		t.Fatal(err)
	}
	a.stop()
	if read := 1<<40 - src.N; read > aheadAfter+(aheadBuffers+2)*chunkBytes {
		t.Errorf("it has read %d bytes", read)
	}
}
