// Package dashboard holds the web pages of the service, and the history that
// they plot. The pages are plain ES modules that call the same API as any
// other client, with the token in a header, which no other site can make a
// browser send.
package dashboard

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

//go:embed ui
var ui embed.FS

var (
	//go:embed signin/page.html
	signInPage string
	//go:embed signin/script.js
	signInScript string
	//go:embed ui/base.css
	baseStyle string
)

// Link returns the address that signs a browser in. The token is in the
// fragment, which is never sent, and which the page removes at once.
func Link(serverURL, token string) string {
	return serverURL + "/#token=" + strings.ReplaceAll(url.QueryEscape(token), "+", "%20")
}

// Owns reports whether a path is the page or one of its files. They are the same
// for every service, and hold none of its data.
func Owns(path string) bool { return path == "/" || strings.HasPrefix(path, "/ui/") }

// Serve answers a request for a path that the dashboard owns.
func Serve(w http.ResponseWriter, r *http.Request) {
	name := r.URL.Path[1:]
	if name == "" {
		name = "ui/index.html"
	}
	allow(w, "'self'", "'self'")
	http.ServeFileFS(w, r, ui, name)
}

// SignIn refuses a browser's request with a page that asks for the token. The
// page is whole in itself, because every other file needs a token too.
func SignIn(w http.ResponseWriter) {
	allow(w, digest(signInScript), digest(baseStyle))
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(http.StatusUnauthorized)
	_, _ = strings.NewReplacer("/*script*/", signInScript, "/*style*/", baseStyle).WriteString(w, signInPage) // only a lost client fails this
}

// allow lets a page run only the given code, and never turn a string into markup.
// Previews need the images of data: and the frames of blob:, which only that code can make.
func allow(w http.ResponseWriter, scripts, styles string) {
	w.Header().Set("Content-Security-Policy", fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; connect-src 'self'; img-src 'self' data:; frame-src blob:; "+
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'", scripts, styles))
	w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
	w.Header().Set("Referrer-Policy", "no-referrer")
}

func digest(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
