package server

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"

	"example.com/drover/coordinator/dashboard"
)

type trustKey struct{}

// Trusted reports whether a request's context has the rights of the full token.
func Trusted(ctx context.Context) bool { return ctx.Value(trustKey{}) != nil }

// admit returns the request that is to go on, or answers it and returns nil. It
// stands in front of the router, so that no route can be left out.
func (s *server) admit(w http.ResponseWriter, r *http.Request) *http.Request {
	token := bearer(r)
	switch {
	case s.Private, matches(token, s.Token), reads(r) && s.isSigned(r, true):
		return r.WithContext(context.WithValue(r.Context(), trustKey{}, true))
	case r.URL.Path == "/healthz", r.URL.Path == "/readyz", reads(r) && (matches(token, s.ReadToken) || s.hasCookie(r) || s.isSigned(r, false)):
		return r
	case matches(token, s.ReadToken):
		refuse(w, problem(http.StatusForbidden, "this token may only read"))
		return nil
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
	return nil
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
