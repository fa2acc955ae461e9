package cell

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
)

// A Fault says why a cell is not a value of a type.
type Fault struct {
	Reason string
	// Near says that the cell is of the right class, so that a wider type or an option would do.
	Near bool
}

func (f *Fault) Error() string { return f.Reason }

// maxLongDigits counts the zeros that an exponent stands for.
const maxLongDigits = 10000

// Value converts a cell. Its error is a [*Fault]. In a column that has a role, the
// type Bytes is for numbers of any length, which become digits and an exponent.
func (c *Convention) Value(t column.Type, text string) (v column.Value, err error) {
	switch {
	case t.Kind == column.Text, t.Kind == column.Bytes && c.Role == Inferred:
		return column.Value{Text: text}, nil
	case t.Kind == column.JSON:
		if c.Role == Declared && json.Valid([]byte(text)) {
			return column.Value{Text: text}, nil
		}
		quoted, err := column.AppendJSONText(nil, text)
		if err != nil {
			return v, &Fault{Reason: err.Error()}
		}
		return column.Value{Text: string(quoted)}, nil
	}
	var r reading
	c.read(&r, text)
	class, fits := classOfType(t), false
	switch {
	case r.Class == Missing && (t.Kind != column.Null || c.Role != Inferred || text == ""): // a mark may turn out to be text
		return column.NullValue, nil
	case t.Kind == column.Null && (c.Role != Summed || r.Class == Number):
	case r.Class != class || r.special && (c.Role == Summed || c.Role == Ordered):
		return v, c.stranger(t, text)
	case r.unclear:
		return v, &Fault{doubt(r.Class, text), true}
	case t.Kind == column.Bytes:
		if whole, scale := r.number.size(); whole+scale > maxLongDigits {
			return v, &Fault{Reason: fmt.Sprintf("the number has more than %d digits", maxLongDigits)}
		}
		return column.Value{Text: string(r.number.appendPlain(nil))}, nil
	case class == Truth:
		return column.BoolValue(r.truth), nil
	case class == Clock:
		return column.Value{Int: r.moment.Nanos / 1000}, nil
	case class == Date:
		v.Int, fits = c.instant(t.Kind, r.moment)
	case t.Storage() == column.Floats && r.special:
		return column.Value{Float: r.float}, nil
	case t.Storage() == column.Floats:
		v.Float, fits = r.number.double()
		fits = fits || c.Role == Declared && !math.IsInf(v.Float, 0)
	case !r.special:
		var digits column.Wide
		if digits, fits = r.number.scaled(int(t.Scale)); t.Kind == column.Int {
			_, narrow := digits.Narrow()
			fits = fits && narrow
		} else {
			fits = fits && digits.Fits(int(t.Precision))
		}
		v = column.DecimalValue(t, digits)
	}
	if !fits {
		return v, &Fault{fmt.Sprintf("%.60q does not fit the type %s", text, t), true}
	}
	return v, nil
}

func classOfType(t column.Type) Class {
	switch {
	case t.IsNumber(), t.Kind == column.Bytes:
		return Number
	case t.Kind == column.Bool:
		return Truth
	case t.Kind == column.Time:
		return Clock
	case t.Kind >= column.Date && t.Kind <= column.TimestampTZ:
		return Date
	}
	return classes
}

func (c *Convention) instant(kind column.Kind, m column.Moment) (int64, bool) {
	switch kind {
	case column.Date:
		return m.Days, m.Nanos == 0 && !m.HasZone
	case column.TimestampNS:
		return m.Micros()*1000 + m.Nanos%1000, !m.HasZone && fitsNanos(m)
	}
	return m.Micros(), c.Role != Inferred || m.Nanos%1000 == 0 && (kind == column.TimestampTZ || !m.HasZone)
}

func fitsNanos(m column.Moment) bool {
	return max(m.Days, -m.Days) < math.MaxInt64/1000/column.MicrosPerDay-1
}

// stranger is the fault of a cell of another class than its column.
func (c *Convention) stranger(t column.Type, text string) *Fault {
	const hint = " (if it stands for an empty cell, give it to --null)"
	switch class := classOfType(t); {
	case class == Number && IsNumber(text) && c.mark != 0:
		return &Fault{Reason: fmt.Sprintf("%.60q is not a number with the decimal mark %q (see --decimal)", text, c.mark)}
	case class == Number, t.Kind == column.Null:
		return &Fault{Reason: fmt.Sprintf("%.60q is not a number%s", text, hint)}
	case class == Date:
		return &Fault{Reason: fmt.Sprintf("%.60q is not a date, as others are%s", text, hint)}
	}
	return &Fault{Reason: fmt.Sprintf("%.60q is not of the type %s%s", text, t, hint)}
}

// doubt says what settles a cell that has two meanings.
func doubt(class Class, text string) string {
	if class == Number {
		return fmt.Sprintf("%q may have a decimal or a thousands separator: give --decimal point or --decimal comma", text)
	}
	return fmt.Sprintf("%q may be more than one date: give --date-format, such as %%d/%%m/%%Y or %%m/%%d/%%y, or the type VARCHAR with --columns", text)
}

// Float converts a cell that must be a number to the nearest double. If it is
// none the error is from [mr.Bad], and if it could be either of two, from [mr.Fatal].
func (c Convention) Float(text string) (float64, error) {
	if c.mark == '.' && !c.assumed || len(text) < len("1.234") {
		if f, ok := plainDouble(text); ok && c.mark == '.' {
			return f, nil
		}
	}
	c.Role, c.amounts = Declared, true
	v, err := c.Value(column.Double.Type(), text)
	fault, _ := errors.AsType[*Fault](err)
	switch {
	case err == nil && !v.Null:
		return v.Float, nil
	case err == nil:
		err = c.stranger(column.Double.Type(), text)
	case fault.Near && strings.Contains(fault.Reason, "--decimal"):
		return 0, mr.Fatal(err)
	}
	return 0, mr.Bad("%w", err)
}

// plainDouble reads digits with a point, if there are few enough to be safe.
func plainDouble(text string) (float64, bool) {
	digits, scale, ok := plainNumber(text)
	if ok && max(digits, -digits) < 1e15 && digits != 0 {
		return float64(digits) / float64(powers[scale]), true
	}
	if point := strings.IndexByte(text, '.'); !ok || point < 0 || point > 12 || max(digits, -digits) >= 1e17 {
		return 0, false
	}
	f, err := strconv.ParseFloat(text, 64)
	return f, err == nil
}

// Portable returns a cell as it must be copied into a comma-separated file, where
// 1.234 has a decimal point: without that point, if it separates thousands here.
func (c *Convention) Portable(text string) (column.Value, error) {
	if len(text) >= len("1.234") && text[len(text)-len(".234")] == '.' {
		if s, ok := spell(text); ok && s.ambiguous && c.mark == 0 {
			return column.Value{}, &Fault{doubt(Number, text), true}
		} else if ok && s.ambiguous && c.mark == ',' {
			text = strings.Replace(text, ".", "", 1)
		}
	}
	return column.Value{Text: text}, nil
}

// HasPoint reports whether the decimal mark is the point.
func (c *Convention) HasPoint() bool { return c.mark == '.' }
