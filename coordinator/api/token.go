package api

import (
	"context"
	"strings"
	"time"
)

// The names of a server's full and read-only tokens. No other token may have them.
const (
	AdminName  = "admin"
	ReaderName = "reader"
)

// TokenPrefix begins every token that a [Keyring] makes. Its name, "_" and a secret follow.
const TokenPrefix = "drv_"

// TokenName returns the name within a token that a [Keyring] made, or "" for any other.
func TokenName(token string) string {
	rest, ok := strings.CutPrefix(token, TokenPrefix)
	if end := strings.LastIndexByte(rest, '_'); ok && end > 0 {
		return rest[:end]
	}
	return ""
}

// A Keyring keeps scoped tokens.
type Keyring interface {
	// CreateToken makes a token. Its answer alone has the secret.
	CreateToken(ctx context.Context, grant Grant) (Token, error)
	// Tokens lists the tokens by name.
	Tokens(ctx context.Context) ([]Token, error)
	// RevokeToken ends a token, on every coordinator, before it returns.
	RevokeToken(ctx context.Context, name string) (Token, error)
}

// A Grant asks for a token.
type Grant struct {
	Name    string   `json:"name" doc:"The owner of its jobs. That of a token which has ended may be used again."`
	Read    []string `json:"read,omitempty" doc:"dfs:///FOLDER, s3://BUCKET/PREFIX, table://NAME, or table:// for all."`
	Write   []string `json:"write,omitempty" doc:"Likewise. It may read these too."`
	Code    bool     `json:"code,omitempty" doc:"It may run commands and Go functions, which can reach all that a worker can."`
	Expires string   `json:"expires,omitempty" doc:"How long it lasts, such as 12h or 90d. By default, until it is revoked."`
	Replace bool     `json:"replace,omitempty" doc:"End the token that has this name, without a gap for its jobs and triggers."`
}

// A Token describes a scoped token.
type Token struct {
	Name    string    `json:"name"`
	State   string    `json:"state" enum:"active,expired,revoked"`
	Read    []string  `json:"read"`
	Write   []string  `json:"write"`
	Code    bool      `json:"code"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
	Revoked time.Time `json:"revoked,omitzero"`
	Token   string    `json:"token,omitempty" doc:"The token itself, only in the answer that makes it."`
}
