package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"

	"example.com/drover/coordinator/dashboard"
)

// admit reports whether a request may go on, and answers it if not. It stands
// in front of the router, so that no route can be left out.
func (s *server) admit(w http.ResponseWriter, r *http.Request) bool {
	if s.Private || r.URL.Path == "/healthz" || r.URL.Path == "/readyz" {
		return true
	}
	token := bearer(r)
	switch {
	case matches(token, s.Token), reads(r) && (matches(token, s.ReadToken) || s.hasPass(r)):
		return true
	case matches(token, s.ReadToken):
		refuse(w, problem(http.StatusForbidden, "this token may only read"))
		return false
	}
	w.Header().Set("WWW-Authenticate", "Bearer")
	switch {
	case token == "" && strings.HasPrefix(r.Header.Get("Accept"), "text/html"):
		dashboard.SignIn(w)
	case token == "":
		refuse(w, problem(http.StatusUnauthorized, "no token: send Authorization: Bearer TOKEN, or set DROVER_TOKEN"))
	default:
		refuse(w, problem(http.StatusUnauthorized, "wrong token: DROVER_TOKEN must be the server's"))
	}
	return false
}

func reads(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// matches compares digests, so that its time tells nothing of the secret, not
// even its length.
func matches(given, secret string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1 && secret != ""
}
