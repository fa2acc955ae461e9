package syntax

import (
	"slices"
	"strconv"
	"strings"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/suggest"
)

// The command line's table options, with _ for -, and filename, which only a query has.
var (
	flagOptions  = []string{"no_header", "no_quotes", "short_rows", "allow_missing", "verbatim", "filename"}
	valueOptions = []string{"separator", "header_line", "decimal", "comment", "escape", "skip_footer", "date_format", "sheet", "encoding"}
)

// options turns the options of read_csv and its like, in Drover's or DuckDB's
// spelling, into the command line's.
type options struct {
	values map[string][]string
	header bool  // header => true
	skip   *Expr // the lines above the header
}

func (o *options) set(option Name, value *Expr) {
	switch name := ownSpelling(strings.ToLower(option.Text)); {
	case slices.Contains(flagOptions, name):
		o.flag(name, truth(value))
	case slices.Contains(valueOptions, name):
		o.put(name, literal(value))
	case name == "null":
		for _, text := range elements(value) {
			o.values[name] = append(o.values[name], literal(text))
		}
	case name == "columns":
		o.put(name, columnList(value))
	case name == "header":
		o.header = truth(value)
		o.flag("no_header", !o.header)
	case name == "skip":
		o.skip = value
	case name == "quote":
		o.flag("no_quotes", choice(value, `"`, "") == "")
	case name == "decimal_separator":
		o.put("decimal", map[string]string{".": "point", ",": "comma"}[choice(value, ".", ",")])
	case name == "format": // of JSON, which is found from the file
		choice(value, "auto", "array", "newline_delimited", "nd")
	case name == "auto_detect", name == "union_by_name", name == "hive_partitioning":
		if !truth(value) {
			logical.Fail(option.At, "%s is always on; turning it off is not supported", name)
		}
	default:
		known := slices.Concat(flagOptions, valueOptions, []string{"null", "columns", "header", "skip", "quote", "delim"})
		logical.Fail(option.At, "the option %q is not supported%s", option.Text, suggest.Nearest(name, known))
	}
}

// finish settles the options that depend on each other.
func (o *options) finish() {
	switch {
	case o.skip != nil:
		lines, err := strconv.ParseUint(literal(o.skip), 10, 31)
		if err != nil {
			logical.Fail(o.skip.At, "skip must be a number of lines")
		}
		if o.values["no-header"] == nil {
			o.put("header_line", strconv.FormatUint(lines+1, 10))
		} else if lines > 0 {
			logical.Fail(o.skip.At, "skip without a header is not supported")
		}
	case o.header && o.values["header-line"] == nil:
		o.put("header_line", "1")
	}
}

func (o *options) put(name, value string) {
	o.values[strings.ReplaceAll(name, "_", "-")] = []string{value}
}

func (o *options) flag(name string, on bool) {
	if on {
		o.put(name, "true")
	}
}

// ownSpelling returns Drover's name for an option that DuckDB names otherwise.
func ownSpelling(name string) string {
	switch name {
	case "delim", "sep", "delimiter":
		return "separator"
	case "nullstr":
		return "null"
	case "names", "column_names":
		return "columns"
	case "dateformat":
		return "date_format"
	case "null_padding":
		return "short_rows"
	}
	return name
}

// literal returns the text of a value that is written out.
func literal(e *Expr) string {
	switch e.Form {
	case String, Number, Boolean:
	case Param:
		logical.Fail(e.At, "a parameter as a table's location or option is not supported")
	default:
		logical.Fail(e.At, "expected a number, true, false or text in single quotes")
	}
	return e.Name
}

func truth(e *Expr) bool {
	on, err := strconv.ParseBool(literal(e))
	if err != nil {
		logical.Fail(e.At, "expected true or false")
	}
	return on
}

func choice(e *Expr, choices ...string) string {
	if !slices.Contains(choices, literal(e)) {
		logical.Fail(e.At, "%q is not supported here; the choices are '%s'", e.Name, strings.Join(choices, "', '"))
	}
	return e.Name
}

// elements returns those of a list that has some, or else e alone.
func elements(e *Expr) []*Expr {
	if e.Form == Operator && e.Name == ListValue && len(e.Args) > 0 {
		return e.Args
	}
	return []*Expr{e}
}

// columnList returns NAME[:TYPE],... for such text, a list of names, or a struct of types.
func columnList(e *Expr) string {
	var columns []string
	if e.Form == Operator && e.Name == StructPack {
		for pair := range slices.Chunk(e.Args, 2) {
			columns = append(columns, pair[0].Name+":"+literal(pair[1]))
		}
	} else {
		for _, name := range elements(e) {
			columns = append(columns, literal(name))
		}
	}
	return strings.Join(columns, ",")
}
