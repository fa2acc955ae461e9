package stage

import (
	"math"
	"slices"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/catalog"
	"example.com/drover/functions/sql/internal/keyed"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/physical"
	"example.com/drover/functions/sql/internal/scalar"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

func (p *planner) scan(n *node, sieves []sieve) *flow {
	if awaited(sieves) {
		return nil
	}
	t := p.Tables[n.Table]
	scan, files := ScanOf(t, n)
	if len(files) == 0 {
		return nothing(n.Columns)
	}
	f := &flow{}
	for _, batch := range Batches(t, files, int(p.slots)) {
		own := scan
		if batch.Kind == format.Keyed && keyed.Few(keyed.Keys(n, scan.Fields)) {
			batch.Read.WholeUpTo = math.MaxInt64
		}
		own.Kind, batch.Read.Aside = batch.Kind, p.counted[n.Table] != n || p.round != "" && p.round != firstRound
		f.branches = append(f.branches, &branch{Fragment: physical.Fragment{Leaf: n, Scan: &own, Sieves: sieves}, stage: mr.Stage{Read: batch.Read}, files: batch.Files})
	}
	return f
}

// ScanOf returns how a leaf reads its table, whatever the kind, and the files that its conditions leave.
func ScanOf(t *catalog.Table, n *logical.Node) (physical.Scan, []catalog.File) {
	scan := physical.Scan{Table: t.Name, Options: t.Options, Provisional: t.Provisional(), Twins: t.Twins()}
	if t.Open() {
		scan.Known = t.Names()
	}
	for i, field := range n.Fields {
		scan.Fields = append(scan.Fields, column.Field{Name: t.Columns[field].Name, Type: t.Columns[field].Type})
		if field >= len(t.Columns)-t.Folders {
			scan.Folders = append(scan.Folders, i)
		}
	}
	return scan, slices.DeleteFunc(slices.Clone(t.Files), func(f catalog.File) bool { return pruned(n, &scan, f.Path) })
}

// pruned reports whether a file's folders rule out all its rows.
func pruned(n *node, scan *physical.Scan, file string) bool {
	if len(scan.Folders) == 0 {
		return false
	}
	known := map[logical.ID]*logical.Expr{}
	for _, i := range scan.Folders {
		known[slices.Concat(n.Columns, n.Hidden)[i].ID] = logical.Constant(scan.Fields[i].Type, catalog.FolderValue(file, scan.Fields[i], scan.Options))
	}
	return slices.ContainsFunc(n.Conditions, func(e *logical.Expr) bool {
		e = e.Rewrite(func(e *logical.Expr) *logical.Expr {
			if value := known[e.Column]; e.Form == logical.Ref && value != nil {
				return value
			}
			return e
		})
		if len(logical.Refs(e)) > 0 || scalar.Volatile(e) {
			return false
		}
		holds, err := scalar.Eval(e)
		return err == nil && holds != column.BoolValue(true)
	})
}

// A Batch is files of a table that one stage can read.
type Batch struct {
	Kind  format.Kind
	Files []catalog.File
	Read  *mr.Read
}

// The sizes of splits. Binary files hold more in a byte, but a query reads only some columns.
const (
	minSplit       = 2 << 20
	maxTextSplit   = 64 << 20
	maxBinarySplit = 256 << 20
	rowGroup       = 120_000 // rows
)

// Batches divides some files of a table by how they are read.
func Batches(t *catalog.Table, files []catalog.File, slots int) (batches []Batch) {
	for rest := slices.Clone(files); len(rest) > 0; {
		first, total := rest[0], int64(0)
		read := &mr.Read{Inputs: t.Inputs, Binary: first.Kind.Binary(), Raw: first.Kind == format.Lines}
		var taken []catalog.File
		rest = slices.DeleteFunc(rest, func(f catalog.File) bool {
			if f.Kind != first.Kind || f.Whole != first.Whole {
				return false
			}
			taken, read.Files, total = append(taken, f), append(read.Files, f.Path), total+f.Size
			return true
		})
		least, most, wave := int64(minSplit), int64(maxTextSplit), int64(2*max(slots, 1))
		if read.Binary { // less than a usual row group would leave tasks with nothing
			least, most = min(max(least, total/(t.Rows/rowGroup+1)+1), maxBinarySplit), maxBinarySplit
		}
		// Equal splits, and a whole number of them for each slot.
		if read.SplitBytes = max(total/(wave*(total/(wave*most)+1))+1, least); first.Whole {
			read.WholeUpTo = math.MaxInt64
		}
		batches = append(batches, Batch{first.Kind, taken, read})
	}
	return batches
}

// Starts returns the stage that must precede one that reads files of a kind, if
// there is one. It finds where rows start, since a quoted cell may span lines.
func Starts(name string, kind format.Kind, options mr.Options, read *mr.Read) []mr.Stage {
	if kind != format.CSV || read.WholeUpTo > 0 {
		return nil
	}
	scan := *read
	scan.Scan, scan.Aside = true, false
	return []mr.Stage{{Name: physical.Starts + "-" + name, Read: &scan, Config: physical.Encode(options)}}
}

// series gives each task a range of the numbers.
func (p *planner) series(n *node) *flow {
	const rowsPerTask = 1 << 20
	f := alone(n)
	tasks := int(min(n.Estimate/rowsPerTask+1, float64(2*p.slots)))
	f.branches[0].stage.Tasks, f.single = tasks, tasks == 1
	return f
}
