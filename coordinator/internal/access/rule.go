package access

import (
	"github.com/danielgtaylor/huma/v2"

	"example.com/drover/coordinator/api"
)

// A Rule says which tokens a route takes. Whatever it says, the read-only token may only GET.
type Rule string

// The rules. A route without one takes only the full token.
const (
	// Open needs no token.
	Open Rule = "open"
	// AnyToken leaves it to the route to keep a scoped token to what is its own.
	AnyToken Rule = "any-token"
	// Unscoped is for what concerns the whole cluster: the full and the read-only token.
	Unscoped Rule = "unscoped"
	// AdminOnly takes the full token.
	AdminOnly Rule = "admin-only"
)

// RuleField is the extension that gives an operation's rule in the OpenAPI file.
const RuleField = "x-access"

// On returns an operation with the rule, to be registered.
func (r Rule) On(op huma.Operation) huma.Operation {
	op.Extensions = map[string]any{RuleField: r}
	if r == Open {
		op.Security = []map[string][]string{{}}
	}
	return op
}

// MayCall refuses a caller that an operation's rule does not take.
func (c *Caller) MayCall(op *huma.Operation) error {
	rule := op.Extensions[RuleField]
	if c.Kind == Admin || rule == Open || rule == AnyToken && c.Kind != Nobody || rule == Unscoped && c.Kind == Reader {
		return nil
	}
	return api.Errorf(api.Forbidden, "", "the token %s may not do this: it needs the server's DROVER_TOKEN", c.Name)
}
