// Package tokens makes, keeps and checks scoped tokens.
package tokens

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"sync"
	"time"

	"example.com/drover/blocks/namespace"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/coordinator/internal/shelf"
)

const formatVersion = 1

// ErrRefused means that a token is unknown, has expired or was revoked.
var ErrRefused = errors.New("wrong token")

// A refusal is ErrRefused in its own words.
type refusal string

func (r refusal) Error() string { return string(r) }
func (refusal) Unwrap() error   { return ErrRefused }

// A record is what is kept of a token. A token has 130 random bits, so a plain hash hides it.
type record struct {
	Name    string    `cbor:"name"`
	Hash    []byte    `cbor:"hash"` // SHA-256 of the whole token
	Seal    []byte    `cbor:"seal"`
	Read    []string  `cbor:"read,omitempty"`
	Write   []string  `cbor:"write,omitempty"`
	Code    bool      `cbor:"code,omitempty"`
	Created time.Time `cbor:"created"`
	Expires time.Time `cbor:"expires,omitzero"`
	Revoked time.Time `cbor:"revoked,omitzero"`
}

// A Keyring is a handle on a namespace's tokens. Its methods may be called at once.
type Keyring struct {
	shelf  *shelf.Shelf[record]
	now    func() time.Time
	recent sync.Map // of *recent, by name
}

var _ api.Keyring = (*Keyring)(nil)

// New returns a handle, without reading anything.
func New(ns *namespace.Namespace) *Keyring {
	return &Keyring{shelf: shelf.New[record](ns, "tokens", formatVersion), now: func() time.Time { return time.Now().UTC() }}
}

// CreateToken implements [api.Keyring].
func (k *Keyring) CreateToken(ctx context.Context, grant api.Grant) (api.Token, error) {
	r, err := check(grant, k.now())
	if err != nil {
		return api.Token{}, err
	}
	token := api.TokenPrefix + r.Name + "_" + rand.Text()
	r.Hash, r.Seal = hash(token), []byte(rand.Text())
	replaced := false
	err = k.shelf.Update(ctx, r.Name, func(old *record) (*record, error) {
		if replaced = old != nil && old.ended(k.now()) == nil; replaced && !grant.Replace {
			return nil, api.Errorf(api.Conflict, "", "there is a token %s; to end it and give its jobs to a new one, add --replace", r.Name)
		}
		return r, nil
	})
	if err != nil {
		return api.Token{}, err
	} else if replaced {
		time.Sleep(trustFor)
	}
	made := r.describe(k.now())
	made.Token = token
	return made, nil
}

// Tokens implements [api.Keyring].
func (k *Keyring) Tokens(ctx context.Context) ([]api.Token, error) {
	records, err := k.shelf.All(ctx)
	if err != nil {
		return nil, err
	}
	list := make([]api.Token, len(records))
	for i, r := range records {
		list[i] = r.describe(k.now())
	}
	return list, nil
}

// RevokeToken implements [api.Keyring]. It may be repeated.
func (k *Keyring) RevokeToken(ctx context.Context, name string) (revoked api.Token, err error) {
	err = k.shelf.Update(ctx, name, func(r *record) (*record, error) {
		if r == nil {
			return nil, api.Errorf(api.NotFound, "", "there is no token %q", name)
		}
		r.Revoked = cmp.Or(r.Revoked, k.now())
		revoked = r.describe(k.now())
		return r, nil
	})
	if err == nil {
		time.Sleep(trustFor)
	}
	return revoked, err
}

// Check returns the caller that holds a token, or wraps ErrRefused.
func (k *Keyring) Check(ctx context.Context, token string) (_ *access.Caller, err error) {
	var r *record
	sum := hash(token)
	fits := func(r *record) bool { return subtle.ConstantTimeCompare(r.Hash, sum) == 1 }
	if name := api.TokenName(token); name != "" {
		r, err = k.find(ctx, name, fits)
	}
	if err != nil {
		return nil, err
	} else if r == nil || !fits(r) {
		return nil, fmt.Errorf("%w: DROVER_TOKEN must be the server's", ErrRefused)
	}
	return r.caller(k.now())
}

// Caller returns an owner with the rights that it has now, to act on its behalf, or wraps ErrRefused.
func (k *Keyring) Caller(ctx context.Context, owner string) (*access.Caller, error) {
	if owner == "" || owner == api.AdminName {
		return access.TheAdmin, nil
	}
	r, err := k.find(ctx, owner, func(r *record) bool { return r.ended(k.now()) == nil })
	if err != nil {
		return nil, err
	} else if r == nil {
		return nil, fmt.Errorf("%w: there is no token %q", ErrRefused, owner)
	}
	return r.caller(k.now())
}

func hash(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

func (r *record) caller(now time.Time) (*access.Caller, error) {
	if err := r.ended(now); err != nil {
		return nil, err
	}
	return &access.Caller{Kind: access.Scoped, Name: r.Name, Read: r.Read, Write: r.Write, Code: r.Code, Seal: r.Seal}, nil
}

func (r *record) ended(now time.Time) error {
	switch {
	case !r.Revoked.IsZero():
		return refusal(fmt.Sprintf("the token %s was revoked at %s", r.Name, r.Revoked.Format(time.RFC3339)))
	case !r.Expires.IsZero() && !now.Before(r.Expires):
		return refusal(fmt.Sprintf("the token %s expired at %s", r.Name, r.Expires.Format(time.RFC3339)))
	}
	return nil
}

func (r *record) describe(now time.Time) api.Token {
	t := api.Token{
		Name: r.Name, State: "active", Read: append([]string{}, r.Read...), Write: append([]string{}, r.Write...), Code: r.Code,
		Created: r.Created, Expires: r.Expires, Revoked: r.Revoked,
	}
	if !r.Revoked.IsZero() {
		t.State = "revoked"
	} else if r.ended(now) != nil {
		t.State = "expired"
	}
	return t
}
