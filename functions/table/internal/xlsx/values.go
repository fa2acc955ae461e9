package xlsx

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"example.com/drover/functions/table/column"
)

// The days that a workbook may count from, since 1970. The first is right from
// March 1900 on, since spreadsheets take that year for a leap year.
const (
	epoch1900 = -25569
	epoch1904 = -24107
	march1900 = 61 // by the first
	lastDay   = 2932896
)

// A style is what a cell's format makes of its number.
type style uint8

const (
	plainStyle style = iota
	dateStyle
	timestampStyle
	timeStyle
	elapsedStyle
)

func (b *book) readStyles(name string) error {
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Custom []format `xml:"numFmts>numFmt"`
		Cells  []format `xml:"cellXfs>xf"`
	}
	if err := b.decode(name, &styles); err != nil {
		return err
	}
	custom := map[int]style{}
	for _, f := range styles.Custom {
		custom[f.ID] = styleOf(f.Code)
	}
	b.styles = make([]style, len(styles.Cells))
	for i, f := range styles.Cells {
		s, ok := custom[f.ID]
		switch id := f.ID; {
		case ok:
		case id >= 18 && id <= 21, id == 32, id == 33, id == 45, id == 47:
			s = timeStyle
		case id == 46:
			s = elapsedStyle
		case id >= 14 && id <= 22, id >= 27 && id <= 36, id >= 50 && id <= 58:
			s = dateStyle
		}
		b.styles[i] = s
	}
	return nil
}

var (
	literals = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*[^\]hms][^\]]*\]|general|am/pm`)
	})
	escapes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`) })
)

func styleOf(code string) style {
	code, _, _ = strings.Cut(literals().ReplaceAllString(strings.ToLower(code), ""), ";")
	switch {
	case strings.Contains(code, "["):
		return elapsedStyle
	case strings.ContainsAny(code, "yd"):
		return dateStyle
	case strings.ContainsAny(code, "hs"):
		return timeStyle
	case strings.Contains(code, "m"):
		return dateStyle
	}
	return plainStyle
}

// number spells a cell's number, date or time as CSV would.
func (b *book) number(stored string, s style) (string, bool) {
	f, err := strconv.ParseFloat(stored, 64)
	switch {
	case err != nil:
		return "", false
	case s != plainStyle && f >= 0 && f <= float64(lastDay-b.epoch):
		return b.moment(f, s), true
	case strings.Trim(stored, "-0123456789") == "" && stored[0] != '0':
		return stored, true
	case f != 0 && (math.Abs(f) < 1e-9 || math.Abs(f) >= 1e18):
		return strconv.FormatFloat(f, 'e', -1, 64), true
	}
	return strconv.FormatFloat(f, 'f', -1, 64), true
}

func (b *book) moment(serial float64, s style) string {
	const noise = 5 // microseconds, in a number of 15 digits
	whole, fraction := math.Modf(serial)
	days, micros := int64(whole), int64(math.Round(fraction*column.MicrosPerDay))
	if near := (micros + 500) / 1000 * 1000; max(near-micros, micros-near) <= noise {
		micros = near
	}
	if s == elapsedStyle || s == timeStyle && days == 0 {
		return column.String(column.Time.Type(), column.Value{Int: days*column.MicrosPerDay + micros})
	}
	if b.epoch == epoch1900 && days < march1900-1 {
		days++
	}
	if days += b.epoch; micros == 0 {
		return column.String(column.Date.Type(), column.Value{Int: days})
	}
	return column.String(column.Timestamp.Type(), column.Value{Int: days*column.MicrosPerDay + micros})
}

// looksEscaped reports whether a text begins as an escape does, whose end may be that of another.
func looksEscaped(s string) bool {
	return len(s) > 6 && s[:2] == "_x" && strings.Trim(s[2:6], "0123456789ABCDEFabcdef") == ""
}

// unescape reads the characters that XML cannot hold, such as _x000D_.
func unescape(s string) string {
	if !strings.Contains(s, "_x") {
		return s
	}
	return escapes().ReplaceAllStringFunc(s, func(escape string) string {
		code, _ := strconv.ParseUint(escape[2:6], 16, 16)
		return string(rune(code))
	})
}
