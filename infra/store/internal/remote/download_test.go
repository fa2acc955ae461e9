package remote

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"example.com/drover/blocks/object"
)

func TestADownloadContinuesAtItsOffset(t *testing.T) {
	const text = "0123456789"
	for r, want := range map[object.Range]string{{}: text, {Offset: 2, Length: 5}: "23456", {Offset: 7, Length: 50}: "789"} {
		for each := int64(1); each < 12; each++ { // bytes that a connection lasts
			var sent int64
			body, err := download(t.Context(), object.Persist, r, func(rest object.Range) (io.ReadCloser, string, error) {
				if rest != r && rest.Version != "v1" {
					t.Errorf("asked for the rest as %+v", rest)
				}
				part := text[rest.Offset:]
				if rest.Length > 0 {
					part = part[:min(rest.Length, int64(len(part)))]
				}
				if sent += min(each, int64(len(part))); int64(len(part)) < each {
					return io.NopCloser(strings.NewReader(part)), "v1", nil
				}
				return Body(io.NopCloser(io.MultiReader(strings.NewReader(part[:each]), iotest.ErrReader(io.ErrUnexpectedEOF))), "a"), "v1", nil
			})
			if err != nil {
				t.Fatal(err)
			}
			if got, err := io.ReadAll(body); string(got) != want || err != nil || sent != int64(len(want)) {
				t.Errorf("%+v, %d at a time: %q, %v, with %d bytes sent", r, each, got, err, sent)
			}
		}
	}
}

func TestADownloadThatGetsNowhereFails(t *testing.T) {
	body, _ := download(t.Context(), object.Persist, object.Range{}, func(object.Range) (io.ReadCloser, string, error) {
		return Body(io.NopCloser(iotest.ErrReader(io.ErrUnexpectedEOF)), "a"), "v1", nil
	})
	if _, err := io.ReadAll(body); !errors.Is(err, object.ErrUnavailable) {
		t.Error(err)
	}
}
