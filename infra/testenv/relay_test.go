package testenv

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestRelayDelaysAndCounts(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	}))
	defer echo.Close()
	const roundTrip = 20 * time.Millisecond
	relay := newRelay(t, strings.TrimPrefix(echo.URL, "http://"), readRequest)
	relay.Delay(roundTrip)
	defer http.DefaultClient.CloseIdleConnections()

	// A body that looks like requests is not counted as any.
	body, start := bytes.Repeat([]byte("GET / HTTP/1.1\r\n\r\n"), 100_000), time.Now()
	for _, path := range []string{"/a", "/b"} {
		resp, err := http.Post("http://"+relay.Addr+path, "", bytes.NewReader(body))
		must(t, err)
		got, err := io.ReadAll(resp.Body)
		must(t, err)
		if !bytes.Equal(got, body) {
			t.Fatalf("%d bytes came back changed, as %d", len(body), len(got))
		}
	}
	if took := time.Since(start); took < 3*roundTrip {
		t.Errorf("a connection and two requests took %v, less than three round trips", took)
	}
	traffic := relay.Take()
	if r := traffic.Requests; len(r) != 2 || r[0].URL != "/a" || r[1].URL != "/b" {
		t.Errorf("counted %v", r)
	}
	if least := int64(2 * len(body)); traffic.Up < least || traffic.Down < least {
		t.Errorf("counted %d bytes up and %d down, want at least %d", traffic.Up, traffic.Down, least)
	}
	if again := relay.Take(); again.Requests != nil || again.Up != 0 {
		t.Errorf("counted twice: %v", again)
	}
}
