package documents

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/table"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/internal/text"
	"example.com/drover/runtime/task"
)

// manifestColumns are the document, the file, and then the optional fields.
var manifestColumns = []string{"document", "file", "title", "date", "identifier"}

// A manifestRow is one file of a document.
type manifestRow struct {
	output, document, file string
	fields                 []string
	line                   int64
}

// checkedRows is how much of a manifest a submission waits for.
const checkedRows = 100_000

var errEnough = errors.New("enough")

// CheckManifest is the quick test at submission of the manifest that d names, if any.
func CheckManifest(ctx context.Context, a *files.System, d *mr.Documents, format task.Text) error {
	if d == nil || d.Manifest == "" {
		return nil
	}
	g := &gatherer{Cut: Cut{Cut: input.Cut{Read: mr.Read{Documents: d}, Text: format}}, ctx: ctx, system: a, ext: d.Ext}
	manifest, err := g.findManifest()
	if err != nil {
		return err
	}
	rows := 0
	err = g.readManifest(manifest, func(manifestRow) error {
		if rows++; rows == checkedRows {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

func (g *gatherer) findManifest() (files.File, error) {
	at, err := g.Originals.Parse(g.Read.Documents.Manifest)
	if err != nil {
		return files.File{}, err
	}
	manifest, kind, err := g.system.View().Stat(g.ctx, at)
	if err == nil && kind != files.Regular {
		err = files.Refusef("the manifest %v does not exist, or is not a file", at)
	}
	return manifest, err
}

// byManifest reads the manifest twice. The first pass counts each document's
// rows, so that the second can emit it at its last, wherever the others were.
func (g *gatherer) byManifest() error {
	manifest, err := g.findManifest()
	if err != nil {
		return err
	}
	if g.Account != nil {
		g.Account.Table = &manifest
	}
	rowsLeft := map[xxh3.Uint128]uint32{}
	err = g.readManifest(manifest, func(row manifestRow) error {
		g.noteFolders(row.output)
		g.noteOutput(row.output)
		rowsLeft[xxh3.HashString128(row.output)]++
		return nil
	})
	if err != nil {
		return err
	}
	if !g.updating() {
		g.expected = int64(len(rowsLeft))
	}
	finder := &finder{gatherer: g, pages: map[[2]int][]files.File{}, used: map[[2]int]*[input.PageEntries / 8]byte{}}
	open := map[string]*listedDocument{}
	err = g.readManifest(manifest, func(row manifestRow) error {
		d := open[row.output]
		if d == nil {
			d = &listedDocument{input.Document{Name: row.output, Blame: manifest.String()}, row.document}
			open[row.output] = d
		}
		if err := d.add(finder, manifest.At, row); err != nil {
			return err
		}
		key := xxh3.HashString128(row.output)
		if rowsLeft[key]--; rowsLeft[key] > 0 {
			return nil
		}
		delete(open, row.output)
		return g.emit(d.Document)
	})
	files, _ := g.Totals()
	if g.Skipped += files - finder.distinct; err != nil || files == finder.distinct || g.Account == nil {
		return err
	}
	return g.nameUnlisted(finder, manifest)
}

// nameUnlisted accounts for the files that the function takes, and no row names.
func (g *gatherer) nameUnlisted(finder *finder, manifest files.File) error {
	reason := manifest.Name + " does not list it"
	for _, i := range g.Inputs {
		in := &g.listing.Inputs[i]
		for page := range in.Pages {
			files, err := in.Page(g.ctx, g.access, page)
			for n, f := range files {
				if err == nil && !finder.isUsed([2]int{i, page}, n) && g.Read.Documents.Takes(f.Name) && f.String() != manifest.String() {
					err = g.Account.unlist(g, f, reason)
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return g.Account.store(g)
}

// readManifest calls fn for each row. A fault in the table is a refusal.
func (g *gatherer) readManifest(f files.File, fn func(manifestRow) error) error {
	t, err := text.File(g.ctx, g.system, f, g.Text).Lines(0, f.Size)
	if err == nil {
		defer t.Close()
		empty := true
		var failure error // of fn, which is not the table's fault
		err = table.ReadAll(t.Stream(), f.String(), manifestColumns, len(manifestColumns)-2, func(cells []string, line int64) error {
			row, err := g.parseRow(cells, line)
			if err != nil {
				return mr.Fatal(err)
			}
			empty, failure = false, fn(row)
			return failure
		})
		if failure != nil {
			return failure
		}
		if err == nil && empty {
			return files.Refusef("the manifest %v lists no documents", f)
		}
	}
	if mr.IsFatal(err) {
		return files.Refusef("%v", err)
	}
	return err
}

func (g *gatherer) parseRow(cells []string, line int64) (manifestRow, error) {
	row := manifestRow{document: strings.Clone(strings.TrimSpace(cells[0])), file: strings.Clone(cells[1]), fields: cells[2:], line: line}
	for i, cell := range cells {
		if i != 1 && !utf8.ValidString(cell) {
			return row, fmt.Errorf("the %s %q is not UTF-8: name the manifest's encoding with --encoding", manifestColumns[i], cell)
		}
	}
	// It might be the row above's, which must then not be made without it.
	if row.document == "" {
		return row, errors.New("the document is empty: name it on every row")
	}
	row.output = strings.TrimPrefix(strings.ReplaceAll(row.document, `\`, "/"), "./")
	if stem := max(len(row.output)-len(g.ext), 0); strings.EqualFold(row.output[stem:], g.ext) {
		row.output = row.output[:stem]
	}
	row.output += g.ext
	return row, nil
}

// A listedDocument is a document in the making, and its name in the manifest.
type listedDocument struct {
	input.Document
	spelling string
}

func (d *listedDocument) add(finder *finder, manifest files.Location, row manifestRow) error {
	for i, cell := range row.fields {
		if name, value := manifestColumns[i+2], strings.Clone(strings.TrimSpace(cell)); value != "" && d.Fields[name] == "" {
			if d.Fields == nil {
				d.Fields = map[string]string{}
			}
			d.Fields[name] = value
		}
	}
	found, err := finder.find(row.file)
	if err == nil && len(found) == 0 { // as people type it, or as Windows spells it
		found, err = finder.find(path.Clean(strings.ReplaceAll(strings.TrimSpace(row.file), `\`, "/")))
	}
	var fault string
	switch {
	case row.document != d.spelling:
		fault = fmt.Sprintf("documents %q and %q would both become %s", d.spelling, row.document, d.Name)
	case len(found) == 0:
		fault = fmt.Sprintf("the input has no file %q", row.file)
	case len(found) > 1:
		fault = fmt.Sprintf("%q may be %v or %v", row.file, found[0], found[1])
	default:
		d.Files = append(d.Files, found[0])
	}
	if fault != "" && d.Reason == "" {
		if d.Reason = fmt.Sprintf("line %d of %s: %s", row.line, path.Base(manifest.Path), fault); len(found) == 0 && row.file != "" {
			d.Blame = row.file
		}
	}
	return err
}

// keptPages is how many pages of a listing a finder holds.
const keptPages = 256

// A finder looks files up in a listing.
type finder struct {
	*gatherer
	pages    map[[2]int][]files.File                 // by input and page
	used     map[[2]int]*[input.PageEntries / 8]byte // a bit for each file that has been found
	distinct int64                                   // how many have
}

// find returns the files of a name, which is relative to an input or else a whole path.
func (f *finder) find(whole string) (found []files.File, err error) {
	for _, i := range f.Inputs {
		in := &f.listing.Inputs[i]
		name := strings.TrimPrefix(whole, in.Root.String()+"/")
		key := [2]int{i, sort.Search(len(in.Pages), func(p int) bool { return in.Pages[p].First > name }) - 1}
		if key[1] < 0 {
			continue
		}
		if f.pages[key] == nil {
			for old := range f.pages {
				if len(f.pages) < keptPages {
					break
				}
				delete(f.pages, old)
			}
			if f.pages[key], err = in.Page(f.ctx, f.access, key[1]); err != nil {
				return nil, err
			}
		}
		n, ok := slices.BinarySearchFunc(f.pages[key], name, func(f files.File, name string) int { return strings.Compare(f.Name, name) })
		if ok {
			found = append(found, f.pages[key][n])
			f.use(key, n)
		}
	}
	return found, nil
}

func (f *finder) isUsed(page [2]int, n int) bool {
	return f.used[page] != nil && f.used[page][n/8]&(1<<(n%8)) != 0
}

func (f *finder) use(page [2]int, n int) {
	if f.used[page] == nil {
		f.used[page] = new([input.PageEntries / 8]byte)
	}
	if !f.isUsed(page, n) {
		f.used[page][n/8] |= 1 << (n % 8)
		f.distinct++
	}
}
