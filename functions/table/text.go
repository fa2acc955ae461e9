package table

import (
	"fmt"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/format"
)

// describeText is [Describe] for a file that is of no binary kind.
func describeText(p *mr.Piece, _ mr.Options) (*format.File, error) {
	return nil, mr.Fatal(fmt.Errorf("%s: text cannot be read as typed columns", p.Path))
}

func textReader(format.Kind) format.Reader { return nil }

// Starts is the body of the scan stage that precedes a stage that reads text. It
// proves where the first row of the next piece starts.
func Starts(p *mr.Piece, o mr.Options) error {
	f, err := ParseFormat(o)
	if err != nil {
		return mr.Fatal(err)
	}
	return Query{Format: f}.scan(p)
}
