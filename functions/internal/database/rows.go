package database

import (
	"fmt"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
)

// batchBytes ends a batch of long rows early.
const batchBytes = 1 << 20

// A gatherer makes batches of the rows that a query gives.
type gatherer struct {
	columns  []Column
	builders []*column.Builder
	batch    column.Batch
	bytes    int
	fn       func(*column.Batch) error
}

func newGatherer(columns []Column, fn func(*column.Batch) error) *gatherer {
	g := &gatherer{columns: columns, fn: fn}
	for _, c := range columns {
		b := column.NewBuilder(c.Type)
		g.builders, g.batch.Columns = append(g.builders, b), append(g.batch.Columns, &b.Vector)
	}
	return g
}

func (g *gatherer) add(i int, v column.Value) {
	g.bytes += len(v.Text)
	g.builders[i].Add(v)
}

// endRow follows a value for each column.
func (g *gatherer) endRow() error {
	if g.batch.Len++; g.batch.Len < column.BatchRows && g.bytes < batchBytes {
		return nil
	}
	return g.flush()
}

func (g *gatherer) flush() (err error) {
	if g.batch.Len > 0 {
		err = g.fn(&g.batch)
	}
	for _, b := range g.builders {
		b.Clear()
	}
	g.batch.Len, g.bytes = 0, 0
	return err
}

// misfit is the error for a value that its column's type cannot hold.
func (g *gatherer) misfit(i int, cause error) error {
	c := g.columns[i]
	return mr.Fatal(fmt.Errorf("the column %q holds %w, which is no %s; cast it to text in --query", c.Name, cause, c.Type))
}
