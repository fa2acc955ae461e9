package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-rod/rod/lib/proto"
	"golang.org/x/image/tiff"
)

func (s service) put(name, content string) {
	s.t.Helper()
	s.request("PUT", (&url.URL{Path: "/v1/files/" + name}).EscapedPath(), content)
}

func TestDashboardManagesFiles(t *testing.T) {
	t.Parallel()
	s, b := dashboardOf(t)
	s.put("dots/.env", "a")
	s.put("docs/a%20b.txt", "percent")
	s.put("docs/deep/er/Needle.txt", "found")
	s.ok("sql", "SELECT range % 2 AS k, range AS n FROM range(4)", "-o", "dfs:///in.csv")
	s.ok("run", "aggregate", "--by", "k", "--count", "--reducers", "2", "dfs:///in.csv", "-o", "dfs:///sums")

	t.Log("dot files")
	b.visit("files/dots")
	b.shows("1 name that begins with a dot is not shown")
	b.lacks("empty|\\.env")
	b.click("label", "Show dot files")
	b.shows(".env")

	t.Log("downloads")
	b.visit("files/docs")
	b.click("td a", "^a%20b")
	if name, content := b.download("Download"); name != "a%20b.txt" || content != "percent" {
		t.Errorf("saved %q as %q", content, name)
	}
	b.click("h1 a", "docs")
	name, content := b.download("Download as ZIP")
	same(t, name+" "+zipListing(t, content), "docs.zip docs/a%20b.txt=percent docs/deep/= docs/deep/er/= docs/deep/er/Needle.txt=found ")
	b.visit("files/sums")
	b.shows("part-")
	name, content = b.download("Download merged")
	same(t, name+" "+sortedLines(content), "sums.csv 0,2\n1,2\nk,count\n")

	t.Log("search, rename, remove and restore")
	b.visit("files")
	b.shows("docs/")
	b.set("name", "needle")
	b.shows("docs/deep/er/Needle.txt")
	b.press("Rename docs/deep/er/Needle.txt")
	b.set("to", "/docs/a%20b.txt")
	b.press("Rename")
	b.shows("already exists")
	b.shoot("dialog")
	b.set("to", "/docs/needle "+markup)
	b.press("Rename")
	b.press("Remove docs/needle " + markup)
	b.press("Remove")
	b.shows("No name matches")
	s.put("docs/needle "+markup, "in the way")
	s.request("DELETE", "/v1/files/dots?recursive=true", "")
	b.click("a", "^Trash")
	b.shows("dfs:///docs/needle "+markup, "dfs:///dots/.env")
	b.shoot("trash")
	b.click("button", "^Restore dfs:///dots")
	b.shows("Restored dfs:///dots/.env")
	b.click("button", "^Restore dfs:///docs")
	b.shows("a different file exists")
	b.set("to", "/docs/back")
	b.press("Restore")
	b.shows("The trash is empty")
	same(t, s.ok("fs", "cat", "/docs/back", "/dots/.env").stdout, "founda")

	t.Log("the pager")
	for i := range 405 {
		s.write(fmt.Sprintf("many/a rather long name of a file, number %03d.txt", i), "")
	}
	s.ok("fs", "put", "many", "dfs:///many")
	b.visit("files/many")
	b.shows("Page 1", "number 199")
	b.eval("scrollTo(0, 3000)")
	b.press("Next")
	const atTop = `(row => row.contains(document.elementFromPoint(200, row.getBoundingClientRect().y + 10)))(document.querySelector("tbody tr"))`
	b.shows("Page 2", "number 200")
	b.holds(atTop + ` && !document.activeElement.ariaBusy`)
	b.Mouse.MustClick("left") // where Next was
	b.shows("Page 3", "number 404")
	b.holds(atTop + ` && document.querySelector(".pager button:hover").textContent === "Next"`)
	b.press("Previous")
	b.click("td a", "number 390")
	b.shows("This file is empty")
	b.eval("history.back()")
	b.shows("Page 2")
	b.holds(fmt.Sprintf(`(y => y > 0 && y < innerHeight)(%s.getBoundingClientRect().y)`, find("td a", "number 390")))
	b.MustReload()
	b.shows("Page 2", "number 200")
	b.MustSetViewport(narrow, 860, 1, false)
	b.holds(`document.querySelector("td a").getClientRects().length <= 2`)
}

// A pdfWithScript is one page, whose script would mark the page if it could.
const pdfWithScript = `%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R/OpenAction<</S/JavaScript/JS(try { top.ran = 1 } catch (e) {})>>>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 300 200]/Contents 4 0 R/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length 38>> stream
BT /F 24 Tf 40 100 Td (A page) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
%%EOF
`

func TestDashboardPreviewsFiles(t *testing.T) {
	t.Parallel()
	s, b := dashboardOf(t)
	var calls atomic.Int32
	beacon := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer beacon.Close()
	code := fmt.Sprintf("top.ran = 1; localStorage.ran = 1; fetch('%s')", beacon.URL)
	page := fmt.Sprintf(`<!doctype html><h1 id="planted">Hi</h1><script>%s</script><img src="%s" onerror="%[1]s">`, code, beacon.URL)
	drawing := fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="120" height="80" onload="%s"><script>%[1]s</script><image href="%s"/><circle cx="40" cy="40" r="30" fill="teal"/></svg>`, code, beacon.URL)
	var picture, scan, packed bytes.Buffer
	must(t, tiff.Encode(&scan, image.NewGray(image.Rect(0, 0, 64, 48)), nil))
	must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 64, 48))))
	packer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(packer, "a\tb\n1\tpacked\n") // Close tells
	must(t, packer.Close())
	s.ok("sql", "SELECT range AS n, '"+markup+"' AS text FROM range(500)", "-o", "dfs:///t.parquet")

	asText := fmt.Sprintf(`document.querySelector("pre").textContent === %q`, page)
	const framed = `document.querySelector("iframe").contentDocument?.contentType === "application/pdf"`
	for _, c := range []struct{ name, content, shown string }{
		{"page.html", page, asText},
		{"page.png", page, asText},
		{"page.pdf", page, asText},
		{"page.svg", page, `document.body.innerText.includes("This image is damaged")`},
		{"drawing.svg", drawing, `document.querySelector("main img[src^='data:image/svg']").naturalWidth === 120`},
		{"picture.txt", picture.String() + page, `document.querySelector("main img[src^='data:image/png']").naturalWidth === 64`},
		{"script.pdf", pdfWithScript, framed},
		{"scan.tif", scan.String(), framed},
		{"both.html", "%PDF-1.4\n" + page, framed},
		{"sheet.csv", "\ufeffname;" + markup + "\r\n\"a;\"\"b\"\"\r\nc\";\r\n1;2", cells("name|" + markup + "|a;\"b\"\r\nc||1|2")},
		{"wide.csv", "\xff\xfea\x00,\x00b\x00\n\x00\xe9\x00,\x002\x00", cells("a|b|é|2")},
		{"rows.tsv.gz", packed.String(), cells("a|b|1|packed")},
		{"rows.jsonl", `{"id": 12345678901234567890, "constructor": {"a": [1]}}` + "\n" + `{"id": 1.50}`, cells(`id|constructor|12345678901234567890|{"a":[1]}|1.50|`)},
		{"t.parquet", "", cells("n|text|0|"+markup) + ` && document.body.innerText.includes("The first 100 rows")`},
		{"long.log", strings.Repeat("a line\n", 100_000), `document.body.innerText.includes("The first 256 KiB")`},
		{"program", "\x7fELF\x00\x00", `document.body.innerText.includes("has no preview")`},
	} {
		if c.content != "" {
			s.put(c.name, c.content)
		}
		b.visit("files/" + c.name)
		b.holds(fmt.Sprintf(`document.querySelector("h1").textContent.endsWith(%q) && %s`, c.name, c.shown))
		if c.name == "drawing.svg" || c.name == "script.pdf" || path.Ext(c.name) == ".parquet" {
			b.shoot("preview-" + c.name)
		}
		if b.eval(`!!(window.ran || localStorage.ran || document.querySelector("#planted, main script, main svg, main img:not(.picture)"))`) != "false" || calls.Load() > 0 {
			t.Fatalf("%s has run, or become part of the page", c.name)
		}
	}
	eventually(t, "the previews have left no job", func() bool { return strings.Count(s.request("GET", "/v1/jobs", ""), `"id"`) == 1 })
}

// A gate stands before a server, and holds back the uploads of names that begin with "slow".
type gate struct {
	*httptest.Server
	held   atomic.Int32
	broken atomic.Bool // every connection is cut
	opened chan struct{}
	open   func()
}

func newGate(t *testing.T, server string) *gate {
	target, err := url.Parse(server)
	must(t, err)
	g, proxy := &gate{opened: make(chan struct{})}, httputil.NewSingleHostReverseProxy(target)
	g.open, proxy.ErrorHandler = sync.OnceFunc(func() { close(g.opened) }), func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	g.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if g.broken.Load() {
			panic(http.ErrAbortHandler)
		}
		if r.Method == http.MethodPut && strings.HasPrefix(path.Base(r.URL.Path), "slow") {
			body, _ := io.ReadAll(r.Body) // until then a client's leaving goes unnoticed
			r.Body = io.NopCloser(bytes.NewReader(body))
			g.held.Add(1)
			defer g.held.Add(-1)
			select {
			case <-g.opened:
			case <-r.Context().Done():
				return
			}
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(func() { g.open(); g.Close() })
	return g
}

func TestDashboardUploads(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	g, b := newGate(t, s.url), openTab(t)
	b.signIn(g.URL, token)
	s.put("up/clash", "old")
	var files []string
	for _, name := range []string{"clash", "quick", "slow1", "slow2", "slow3", "slow4", "slow5"} {
		s.write(name, name)
		files = append(files, s.path(name))
	}
	choose := func(files ...string) {
		b.visit("files/up")
		b.shows("Upload to")
		b.MustElement("[type=file]").MustSetFiles(files...)
	}
	held := func(n int32) {
		t.Helper()
		eventually(t, fmt.Sprint(n, " uploads are under way"), func() bool { return g.held.Load() == n })
	}

	choose(files...)
	held(4)
	b.click("nav a", "Jobs")
	b.shows("No jobs yet", "Uploading 1 of 7 files", "1 failed", "a different file exists")
	b.click("button", "^Cancel slow1")
	b.shows("1 cancelled", "slow5")
	b.shoot("uploading")

	for _, leaves := range []bool{false, true} {
		opened, answer := b.HandleDialog()
		b.eval("void setTimeout(() => location.reload())")
		if dialog := opened(); dialog.Type != proto.PageDialogTypeBeforeunload {
			t.Fatalf("the page asks %+v", dialog)
		}
		must(t, answer(&proto.PageHandleJavaScriptDialog{Accept: leaves}))
		if !leaves {
			b.shows("Uploading 1 of 7 files")
		}
	}
	b.shows("The upload to dfs:///up is incomplete: 1 of 7 files arrived. Choose the same files again", "a different file exists", "slow5")
	b.shoot("interrupted")
	held(0)

	choose(files...)
	held(4)
	b.press("Cancel all")
	b.shows("5 cancelled")
	must(t, b.Mouse.Click("left", 2)) // the second half of a double click, where Dismiss now is
	g.open()
	g.broken.Store(true)
	b.click("button", "^Retry$")
	b.shows("6 failed", "The upload broke off", "The coordinator cannot be reached")
	b.click("nav a", "Tables")
	b.shows("The coordinator cannot be reached", "This page is as of")
	b.lacks("fetch|TypeError|NetworkError")
	g.broken.Store(false)
	b.shows("No keyed tables yet")
	b.hides("This page is as of")
	b.click("button", "^Retry$")
	b.shows("Uploaded 6 of 7 files")
	b.press("Replace them")
	b.shows("Uploaded 7 of 7 files")
	b.hides("incomplete")
	same(t, s.ok("fs", "cat", "/up").stdout, "clashquickslow1slow2slow3slow4slow5")

	s.write("tree/.hidden", "a")
	s.write("tree/deep/b 100%", "b")
	b.visit("files/up")
	b.MustElement("[webkitdirectory]").MustSetFiles(s.path("tree"))
	b.shows("Uploaded 2 of 2 files", "tree/")
	same(t, s.ok("fs", "cat", "/up/tree/.hidden", "/up/tree/deep/b 100%").stdout, "ab")
}
