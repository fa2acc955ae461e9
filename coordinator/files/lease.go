package files

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"example.com/drover/blocks"
	"example.com/drover/blocks/namespace"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/files/remote"
	"example.com/drover/coordinator/internal/access"
)

// A block's ID holds a short hash of its lease's name, and a scoped token may write and
// commit only the blocks of its own leases. The server names and signs those: a token
// that chose names could search for one with the hash of someone else's.

const (
	leasePrefix = "upload-"
	nonceBytes  = 12
)

var errOthersLease = api.Errorf(api.Forbidden, "", "that lease was not issued to this token; ask POST %s/leases for one", remote.Prefix)

func leaseName(c *access.Caller, nonce []byte) string {
	mac := hmac.New(sha256.New, c.Seal)
	mac.Write(nonce)
	return leasePrefix + hex.EncodeToString(nonce) + hex.EncodeToString(mac.Sum(nil)[:16])
}

func issued(c *access.Caller, lease string) bool {
	raw, _ := hex.DecodeString(strings.TrimPrefix(lease, leasePrefix)) // the signature decides
	return hmac.Equal([]byte(lease), []byte(leaseName(c, raw[:min(len(raw), nonceBytes)])))
}

// writtenUnder reports whether a block is one of data that bears a lease's tag.
func writtenUnder(lease string, id blocks.ID) bool {
	return lease != "" && strings.HasPrefix(id.Key(), blocks.TagOf(lease).DataPrefix())
}

func (s *service) issueLease(ctx context.Context, _ *struct{}) (*reply[remote.Issued], error) {
	access.Routine(ctx)
	nonce := make([]byte, nonceBytes)
	_, _ = rand.Read(nonce) // never fails
	id := leaseName(access.From(ctx), nonce)
	return answer(remote.Issued{ID: id}, s.ns.Acquire(ctx, id, namespace.UploadLease))
}

func (s *service) lease(ctx context.Context, in *reply[remote.LeaseCall]) (*struct{}, error) {
	access.Routine(ctx)
	call := in.Body
	if err := s.allowLease(ctx, call); err != nil {
		return done(err)
	}
	switch call.Action {
	case "acquire":
		return done(s.ns.Acquire(ctx, call.ID, namespace.UploadLease))
	case "hold":
		return done(s.ns.Hold(ctx, call.ID, call.Path))
	case "renew":
		return done(s.ns.Renew(ctx, call.ID))
	}
	return done(s.ns.Release(ctx, call.ID))
}

// allowLease keeps a scoped token to its own leases, and from taking again one that has ended.
func (s *service) allowLease(ctx context.Context, call remote.LeaseCall) error {
	c := access.From(ctx)
	switch {
	case c.Kind == access.Admin:
		return nil
	case !issued(c, call.ID) && call.Action == "renew": // of an upload that another token began
		return namespace.ErrLeaseLost
	case !issued(c, call.ID):
		return errOthersLease
	case call.Action == "renew", call.Action == "release":
		return nil
	case call.Action == "hold":
		if err := allow(ctx, call.Path); err != nil {
			return err
		}
	}
	return s.ns.Renew(ctx, call.ID)
}
