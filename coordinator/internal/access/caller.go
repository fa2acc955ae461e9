// Package access says who makes a request, and what that caller may do.
package access

import (
	"context"
	"crypto/sha256"
	"encoding/hex"

	"example.com/drover/coordinator/api"
)

// A Kind is a kind of caller.
type Kind int

// The kinds of caller.
const (
	Nobody Kind = iota // has no token
	Scoped             // has a token that "drover token create" made
	Reader             // has the read-only token
	Admin              // has the full token, or is Drover itself
)

// A Caller is whoever makes a request, or on whose behalf Drover acts. It must not be changed.
type Caller struct {
	Kind Kind
	// Name is the token's, and so the owner of what the caller starts.
	Name string

	// The rest is for a scoped token. Its prefixes have passed [Prefix].
	Read, Write []string
	Code        bool
	// Seal is a secret that only servers know, and that ends with the token.
	// They sign with it what the caller is to bring back.
	Seal []byte
}

// The callers that a server's settings make.
var (
	TheAdmin  = &Caller{Kind: Admin, Name: api.AdminName}
	TheReader = &Caller{Kind: Reader, Name: api.ReaderName}
)

type callerKey struct{}

// With returns a context in which everything is done as a caller.
func With(ctx context.Context, c *Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// From returns a context's caller. Every request has one, so without one it is Drover itself.
func From(ctx context.Context) *Caller {
	if c, ok := ctx.Value(callerKey{}).(*Caller); ok {
		return c
	}
	return TheAdmin
}

// Owns reports whether the caller may change what belongs to an owner, such as a job.
func (c *Caller) Owns(owner string) bool {
	return c.Kind == Admin || c.Kind == Scoped && c.Name == owner
}

// Sees reports whether the caller may look at what belongs to an owner.
func (c *Caller) Sees(owner string) bool { return c.Kind == Reader || c.Owns(owner) }

// MayRunCode refuses a caller that may not run code. What names the thing that needs it.
func (c *Caller) MayRunCode(what string) error {
	if c.Kind == Admin || c.Code {
		return nil
	}
	return api.Errorf(api.Forbidden, "", "%s needs a token that was made with --code, and %s was not", what, c.Name)
}

// TransferPrefix returns what the keys of a scoped token's transfers begin with. The
// folders that such keys name, among the uploads and the results, are that token's.
func TransferPrefix(name string) string {
	sum := sha256.Sum256([]byte(name))
	return "own" + hex.EncodeToString(sum[:12])
}
