package mr

import "strconv"

// An OptionType says what values an option takes.
type OptionType string

// The types of options.
const (
	String   OptionType = "string"
	Int      OptionType = "int"
	Float    OptionType = "float"
	Bool     OptionType = "bool"
	List     OptionType = "list"     // repeated, or separated by commas
	Repeated OptionType = "repeated" // repeated; commas are data
	Location OptionType = "location" // a file, which is uploaded to a server as inputs are
	Secret   OptionType = "secret"   // the name of a secret, whose value [Info.Secret] gives
)

// An Option is a flag of "drover run", and a field under "options" in a spec.
type Option struct {
	Name     string     `json:"name"`
	Type     OptionType `json:"type"`
	Help     string     `json:"help,omitempty"`
	Default  string     `json:"default,omitempty"`
	Choices  []string   `json:"choices,omitempty"`
	Required bool       `json:"required,omitempty"`

	// Selects says that the option only chooses a per-file function's documents or
	// companions, so that --update need not make an output again when it changes.
	Selects bool `json:"selects,omitempty"`

	// Pairs says that each value of a Repeated option is NAME=VALUE, so that a
	// rerun which gives some names keeps the others.
	Pairs bool `json:"pairs,omitempty"`

	// Code says that the value is a command or a query, into which a deployed
	// function's parameters are never written.
	Code bool `json:"code,omitempty"`

	// Binds, of a built-in function, says that the option takes NAME=VALUE for each such parameter, or
	// NAME:TYPE=VALUE for an int, float, bool or list. The last is a line of CSV.
	Binds bool `json:"-"`

	// Password, of a built-in function, parts a value from the password that it may hold, which no spec
	// may. That belongs in the secret that the function's option "secret" names. Its error quotes nothing.
	Password func(value string) (rest, password string, err error) `json:"-"`
}

// Options holds a job's options as text. They have been checked against the
// function's declarations, and defaults are filled in. An absent option reads
// as its type's zero.
type Options map[string][]string

// Has reports whether the option was given or has a default.
func (o Options) Has(name string) bool { return len(o[name]) > 0 }

// List returns the values of a List or Repeated option.
func (o Options) List(name string) []string { return o[name] }

// String returns the value of a String or Location option.
func (o Options) String(name string) string {
	if !o.Has(name) {
		return ""
	}
	return o[name][0]
}

// Int returns the value of an Int option.
func (o Options) Int(name string) int {
	n, _ := strconv.Atoi(o.String(name))
	return n
}

// Float returns the value of a Float option.
func (o Options) Float(name string) float64 {
	f, _ := strconv.ParseFloat(o.String(name), 64)
	return f
}

// Bool returns the value of a Bool option.
func (o Options) Bool(name string) bool {
	b, _ := strconv.ParseBool(o.String(name))
	return b
}
