package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"

	"example.com/drover/infra/testenv"
)

// A tab is a page of a headless Chromium that can reach only 127.0.0.1.
type tab struct {
	*rod.Page
	t *testing.T
	// complaints has the script errors and breaches of the content policy.
	complaints syncBuffer
}

func openTab(t *testing.T) *tab {
	addr := testenv.Addr(t)
	_, port, _ := net.SplitHostPort(addr)
	// Not a folder of the test's: the browser's children may still write there as it ends.
	profile, err := os.MkdirTemp("", "drover-browser-")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(profile) })
	argv := []string{
		testenv.Need(t, "chromium"), "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
		"--disable-background-networking", "--disable-component-update", "--no-proxy-server", "--disable-dev-shm-usage",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + profile, "--remote-debugging-port=" + port,
	}
	if os.Geteuid() == 0 {
		argv = append(argv, "--no-sandbox")
	}
	testenv.Run(t, testenv.Answers("http://"+addr+"/json/version"), []string{"TMPDIR=" + profile}, append(argv, "about:blank")...)
	control, err := launcher.ResolveURL(addr)
	must(t, err)
	browser := rod.New().Context(t.Context()).ControlURL(control).NoDefaultDevice().WithPanic(func(err any) { t.Fatal(err) }).MustConnect()
	b := &tab{Page: browser.MustPage().MustSetViewport(1280, 860, 1, false).Timeout(2 * patience), t: t}
	go b.EachEvent(func(e *proto.RuntimeExceptionThrown) {
		_, _ = fmt.Fprintln(&b.complaints, e.ExceptionDetails.Text, e.ExceptionDetails.Exception.Description)
	}, func(e *proto.LogEntryAdded) {
		if e.Entry.Source == proto.LogLogEntrySourceSecurity {
			_, _ = fmt.Fprintln(&b.complaints, e.Entry.Text)
		}
	})()
	return b
}

// eval returns an expression's value as text, or "" while a page is loading.
func (b *tab) eval(expression string) string {
	value, err := b.Eval("() => " + expression)
	if err != nil {
		return ""
	}
	return value.Value.String()
}

// shows waits until the page shows each text.
func (b *tab) shows(texts ...string) {
	b.t.Helper()
	var shown string
	defer func() {
		if b.t.Failed() {
			b.t.Logf("the page shows:\n%s\n%s", shown, b.complaints.String())
		}
	}()
	for _, text := range texts {
		eventually(b.t, "the page shows "+text, func() bool {
			shown = b.eval("document.body.innerText")
			return strings.Contains(shown, text)
		})
	}
}

func (b *tab) click(selector, text string) { b.MustElementR(selector, text).MustClick() }

// shoot saves the page, light and dark, in the folder DROVER_TEST_SHOTS, if that is set.
func (b *tab) shoot(name string) {
	dir := os.Getenv("DROVER_TEST_SHOTS")
	if dir == "" {
		return
	}
	for _, scheme := range []string{"dark", "light"} {
		must(b.t, proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}.Call(b))
		b.eval("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
		image, err := b.Screenshot(true, nil)
		must(b.t, err)
		must(b.t, os.WriteFile(filepath.Join(dir, name+"-"+scheme+".png"), image, 0o644))
	}
}
