// Package bind gives a parsed statement its meaning: it finds what names refer
// to, checks types, and makes a plain tree of operators for the optimiser.
package bind

import (
	"errors"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/table/format"
)

// A Catalog knows the tables of [syntax.Sources].
type Catalog interface {
	// Table returns a table's columns, and the index by which a scan names it.
	Table(syntax.Source) (index int, columns []format.Column, err error)
}

// Bind returns the query of a statement. Its errors are of type [logical.Error].
func Bind(s *syntax.Statement, catalog Catalog, params map[string]string) (*logical.Query, error) {
	return nil, errors.ErrUnsupported
}
