package server

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"example.com/drover/coordinator/dashboard"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/coordinator/tokens"
)

// recheckEvery is how long a request that is under way may outlast its token.
const recheckEvery = time.Second

var errNoToken = errors.New("no token: send Authorization: Bearer TOKEN, or set DROVER_TOKEN")

// admit passes a request on, with its caller, or answers it. It stands in front
// of the router, so that no route can be left out.
func (s *server) admit(w http.ResponseWriter, r *http.Request, next func() http.Handler) {
	caller, err := s.identify(r)
	if err != nil {
		turnAway(w, r, err)
		return
	}
	if caller.Kind != access.Nobody {
		access.Note(r.Context(), "by", caller.Name)
	}
	if caller.Kind == access.Reader && !reads(r) {
		refuse(w, problem(http.StatusForbidden, "this token may only read"))
		return
	}
	ctx := access.With(r.Context(), caller)
	if caller.Kind == access.Scoped {
		var end context.CancelCauseFunc
		ctx, end = context.WithCancelCause(ctx)
		defer end(nil)
		defer time.AfterFunc(recheckEvery, func() { s.endWithToken(ctx, caller, end) }).Stop()
	}
	next().ServeHTTP(w, r.WithContext(ctx))
}

func (s *server) identify(r *http.Request) (*access.Caller, error) {
	switch token := bearer(r); {
	case s.Private, matches(token, s.Token):
		return access.TheAdmin, nil
	case r.URL.Path == "/healthz", r.URL.Path == "/readyz", reads(r) && s.hasCookie(r):
		return &access.Caller{}, nil
	case matches(token, s.ReadToken):
		return access.TheReader, nil
	case token == "":
		return s.signer(r)
	case s.Tokens == nil:
		return nil, fmt.Errorf("%w: DROVER_TOKEN must be the server's", tokens.ErrRefused)
	default:
		return s.Tokens.Check(r.Context(), token)
	}
}

func turnAway(w http.ResponseWriter, r *http.Request, err error) {
	if !errors.Is(err, errNoToken) && !errors.Is(err, tokens.ErrRefused) {
		// Anyone may ask, and the cause may hold addresses.
		access.Note(r.Context(), "error", err)
		refuse(w, problem(http.StatusServiceUnavailable, "the server cannot read its tokens for now; its log says why"))
		return
	}
	w.Header().Set("WWW-Authenticate", "Bearer")
	if bearer(r) == "" && strings.HasPrefix(r.Header.Get("Accept"), "text/html") {
		dashboard.SignIn(w)
	} else {
		refuse(w, problem(http.StatusUnauthorized, err.Error()))
	}
}

// endWithToken ends a request, such as a stream of events, once its token has ended or been replaced.
func (s *server) endWithToken(ctx context.Context, caller *access.Caller, end context.CancelCauseFunc) {
	for ctx.Err() == nil {
		now, err := s.Tokens.Caller(ctx, caller.Name)
		if err == nil && !bytes.Equal(now.Seal, caller.Seal) {
			err = fmt.Errorf("%w: the token %s was replaced", tokens.ErrRefused, caller.Name)
		}
		if errors.Is(err, tokens.ErrRefused) {
			end(err)
		}
		time.Sleep(recheckEvery)
	}
}

// applyRule stands between the router and each operation.
func applyRule(c huma.Context, next func(huma.Context)) {
	if err := access.From(c.Context()).MayCall(c.Operation()); err != nil {
		_, w := humago.Unwrap(c)
		refuse(w, Problem(err))
		return
	}
	next(c)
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
