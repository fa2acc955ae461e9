package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"

	"example.com/drover/coordinator/dashboard"
	"example.com/drover/infra/testenv"
)

// The widths of a desktop's window and of a phone's.
const wide, narrow = 1280, 390

// A tab is a page of a headless Chromium that can reach only 127.0.0.1.
type tab struct {
	*rod.Page
	t *testing.T
	// complaints has the script errors and breaches of the content policy.
	complaints syncBuffer
	told       bool // the log has what the page showed at a failure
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
	return newTab(t, browser)
}

// another opens a second tab, in a window of its own so that both go on drawing.
func (b *tab) another() *tab { return newTab(b.t, b.Browser()) }

func newTab(t *testing.T, browser *rod.Browser) *tab {
	page, err := browser.Page(proto.TargetCreateTarget{NewWindow: true})
	must(t, err)
	b := &tab{Page: page.MustSetViewport(wide, 860, 1, false).Timeout(3 * patience), t: t}
	must(t, proto.EmulationSetFocusEmulationEnabled{Enabled: true}.Call(b))
	t.Cleanup(func() {
		if complaints := b.complaints.String(); complaints != "" {
			t.Errorf("the browser complained:\n%s", complaints)
		}
	})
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

// signIn opens a server's dashboard with a token.
func (b *tab) signIn(url, token string) *tab {
	b.t.Helper()
	b.MustNavigate(dashboard.Link(url, token))
	b.holds(`document.querySelector("main h1")`)
	return b
}

// visit goes to an address of the dashboard, as a link would.
func (b *tab) visit(address string) { b.MustEval(`(to) => { location.hash = to }`, "#/"+address) }

// until waits for a condition, and tells what the page shows if that is in vain.
func (b *tab) until(what string, holds func() bool) {
	b.t.Helper()
	met := false
	defer func() {
		if !met && !b.told {
			b.told = true
			b.t.Logf("%s shows %.3000q", b.eval("location.href"), b.text())
		}
	}()
	eventually(b.t, what, holds)
	met = true
}

func (b *tab) text() string { return b.eval("document.body.innerText") }

// shows waits until the page shows each text.
func (b *tab) shows(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until("the page shows "+text, func() bool { return strings.Contains(b.text(), text) })
	}
}

// hides waits until the page shows none of the texts.
func (b *tab) hides(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until("the page no longer shows "+text, func() bool { shown := b.text(); return shown != "" && !strings.Contains(shown, text) })
	}
}

// lacks checks that the page, as it is, matches no pattern.
func (b *tab) lacks(pattern string) {
	b.t.Helper()
	if shown := b.text(); regexp.MustCompile(pattern).MatchString(shown) {
		b.t.Errorf("the page shows %q:\n%.3000s", regexp.MustCompile(pattern).FindString(shown), shown)
	}
}

// holds waits until an expression is true.
func (b *tab) holds(expression string) {
	b.t.Helper()
	b.until(expression, func() bool { return b.eval("!!("+expression+")") == "true" })
}

// find is an expression for the first element in sight whose text or label matches a pattern. A dialog hides all else.
func find(selector, pattern string) string {
	return fmt.Sprintf(`[...(document.querySelector("dialog[open]") ?? document).querySelectorAll(%q)].find((e) =>
		e.checkVisibility() && [e.textContent, e.ariaLabel ?? ""].some((text) => new RegExp(%q).test(text)))`, selector, pattern)
}

// aim moves the pointer to an element, once nothing covers it and it takes clicks.
func (b *tab) aim(selector, pattern string) {
	b.t.Helper()
	var at proto.Point
	b.until(fmt.Sprintf("%s %q can be clicked", selector, pattern), func() bool {
		_, err := fmt.Sscan(b.eval(`{ const e = `+find(selector, pattern)+`; e.scrollIntoView({block: "nearest"});
			const box = e.getClientRects()[0], x = box.x + box.width / 2, y = box.y + box.height / 2;
			return !e.ariaBusy && e.ariaDisabled !== "true" && e.contains(document.elementFromPoint(x, y)) ? x + " " + y : "" }`), &at.X, &at.Y)
		return err == nil
	})
	must(b.t, b.Mouse.MoveTo(at))
}

// click clicks an element with the mouse. The page may move it meanwhile, so a press elsewhere is held back and tried again.
func (b *tab) click(selector, pattern string) {
	b.t.Helper()
	b.until(fmt.Sprintf("%s %q is clicked", selector, pattern), func() bool {
		b.aim(selector, pattern)
		b.eval(`{ window.missed = true; addEventListener("click", (event) => {
			if (window.missed = !` + find(selector, pattern) + `?.contains(event.target)) event.preventDefault(), event.stopPropagation();
		}, {capture: true, once: true}) }`)
		b.Mouse.MustClick("left")
		return b.eval("window.missed") != "true"
	})
}

// press clicks the button that has a text or a label.
func (b *tab) press(text string) {
	b.t.Helper()
	b.click("button", "^"+regexp.QuoteMeta(text)+"$")
}

// set types a value into the last control of a name, or chooses it there.
func (b *tab) set(name, value string) {
	b.t.Helper()
	control := fmt.Sprintf(`[...document.querySelectorAll("[name='%s'], [aria-label='%[1]s']")].findLast((e) => e.checkVisibility())`, name)
	b.holds(control)
	if b.eval(control+".tagName") == "SELECT" {
		b.MustEval(`(value) => { const e = `+control+`; e.value = value; for (const type of ["input", "change"]) e.dispatchEvent(new Event(type, {bubbles: true})) }`, value)
		return
	}
	b.MustEval(`() => { const e = ` + control + `; e.focus(); e.select() }`)
	if b.Keyboard.MustType(input.Backspace); value != "" {
		b.MustInsertText(value)
	}
}

// reach presses Tab until an element has the focus.
func (b *tab) reach(selector, pattern string) {
	b.t.Helper()
	b.holds(find(selector, pattern))
	for range 120 {
		if b.eval("document.activeElement === "+find(selector, pattern)) == "true" {
			return
		}
		b.Keyboard.MustType(input.Tab)
	}
	b.t.Fatalf("Tab does not lead to %s %q", selector, pattern)
}

// download returns the name and the content of the file that a button has the browser save.
func (b *tab) download(button string) (name, content string) {
	b.t.Helper()
	dir := b.t.TempDir()
	must(b.t, proto.BrowserSetDownloadBehavior{Behavior: proto.BrowserSetDownloadBehaviorBehaviorAllow, DownloadPath: dir}.Call(b.Browser()))
	b.press(button)
	b.until("a file is saved", func() bool {
		saved, _ := os.ReadDir(dir)
		if len(saved) == 1 {
			name = saved[0].Name()
		}
		return len(saved) == 1 && !strings.HasSuffix(name, ".crdownload") && !strings.HasPrefix(name, ".")
	})
	data, err := os.ReadFile(filepath.Join(dir, name))
	must(b.t, err)
	return name, string(data)
}

// shoot checks that the page fits a phone. If DROVER_TEST_SHOTS names a folder, it saves the page there, wide and narrow, light and dark.
func (b *tab) shoot(name string) {
	b.t.Helper()
	const drawn = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
	for _, width := range []int{narrow, wide} {
		b.MustSetViewport(width, 860, 1, false)
		b.eval(drawn)
		if b.eval("document.documentElement.scrollWidth > innerWidth") != "false" {
			b.t.Errorf("%s is too wide for %d pixels", name, width)
		}
		for _, scheme := range []string{"dark", "light"} {
			dir := os.Getenv("DROVER_TEST_SHOTS")
			if dir == "" {
				break
			}
			must(b.t, proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}.Call(b))
			b.eval(drawn)
			image, err := b.Screenshot(true, nil)
			must(b.t, err)
			must(b.t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)), image, 0o644))
		}
	}
}
