package api

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

// A Size is a number of bytes, written 4096, 64MiB or 1GB.
type Size int64

// UnmarshalText reads a size from a setting.
func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	// The library drops commas, which would read 1,5GB as 15GB.
	if err != nil || n > math.MaxInt64 || strings.Contains(string(text), ",") {
		return fmt.Errorf("%q is not a size such as 4096, 64MiB or 1GB", text)
	}
	*s = Size(n)
	return nil
}

// UnmarshalJSON reads a number or a string.
func (s *Size) UnmarshalJSON(data []byte) error { return s.Set(strings.Trim(string(data), `"`)) }

// Set reads a size from a flag.
func (s *Size) Set(text string) error { return s.UnmarshalText([]byte(text)) }

// Type names the value of a flag in help.
func (*Size) Type() string { return "size" }

func (s Size) String() string {
	if s == 0 {
		return "0"
	}
	return humanize.IBytes(uint64(s))
}
